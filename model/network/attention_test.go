package network

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAttentionGradientsMatchFiniteDifferences(t *testing.T) {
	const rows, width, step = 6, 32, 1e-2
	random := rand.New(rand.NewPCG(1, 2))
	a, bag := NewAttention(rows, width, random), &GatedBag{Bag: Bag{Rows: []int32{4, 0, 5, 2}, Weight: 0.7}}
	fillUniform(a.Data, 1, random)
	for row := range int32(rows) {
		*a.Gate(row) = 0.5 + 2*random.Float32()
	}
	gradient, sum := make([]float32, width), make([]float32, width)
	fillUniform(gradient, 1, random)
	whole := slices.Clone(gradient)
	objective := func() (total float64) {
		a.Sum(sum, bag)
		for k := range sum {
			total += float64(sum[k] * whole[k])
		}
		return total
	}

	a.Sum(sum, bag)
	a.Differentiate(bag, gradient)
	shares := slices.Clone(bag.shares)
	for k, row := range bag.Rows {
		for column := range width {
			got := shares[k] * gradient[column]
			if column == width-1 {
				got = bag.slopes[k] / *a.Gate(row)
			}
			if want := slope(objective, a.Matrix, int(row)*width+column, step); math.Abs(float64(got)-want) > 1e-3 {
				t.Errorf("the gradient in row %d, column %d = %v, want %v", row, column, got, want)
			}
		}
	}
}

func TestGatesStayWithinAPositiveByte(t *testing.T) {
	const width = 32
	a := NewAttention(2, width, rand.New(rand.NewPCG(1, 2)))
	a.Values(0)[0], a.Values(1)[0] = 100, -100
	bag, gradient := &GatedBag{Bag: Bag{Rows: []int32{0, 1}, Weight: 1}}, make([]float32, width)
	gradient[0] = 1
	for range 100 {
		a.Sum(make([]float32, width), bag)
		a.Differentiate(bag, gradient)
		a.Step(a.Split(1)[0], bag, 0.1, 100)
	}
	if low, high := math.Round(float64(*a.Gate(0)*GateUnit)), math.Round(float64(*a.Gate(1)*GateUnit)); low != 1 || high != math.MaxInt8 {
		t.Errorf("the gates are %v and %v", low, high)
	}
}
