package network

import (
	"math"
	"math/rand/v2"

	"github.com/pgtags/pgtags/model/cpu"
)

// Table is an embedding, trained by Adagrad with one step size for each row.
type Table struct {
	cpu.Matrix
	squares []float32
}

// Bag is a weighted sum of a table's rows.
type Bag struct {
	Rows   []int32
	Weight float32
}

// Drop removes each row with the given probability, and keeps the expected sum.
func (b *Bag) Drop(random *rand.PCG, probability float32) {
	b.Rows = b.Rows[:drop(random, probability, b.Rows)]
	b.Weight /= 1 - probability
}

// NewTable returns a table of small random values.
func NewTable(rows, width int, random *rand.Rand) *Table {
	const initialSize, initialSquare, valuesPerTask = 0.02, 0.01, 1 << 19
	t := &Table{Matrix: cpu.NewMatrix(rows, width), squares: cpu.MakeHuge[float32](rows)}
	for row := range t.squares {
		t.squares[row] = initialSquare
	}
	seed := random.Uint64()
	cpu.Parallel(len(t.Data), valuesPerTask, func(from, to int) {
		fillUniform(t.Data[from:to], initialSize, rand.New(rand.NewPCG(seed, uint64(from))))
	})
	return t
}

// State returns the values and the step sizes, which may be overwritten.
func (t *Table) State() [][]float32 { return [][]float32{t.Data, t.squares} }

// Sum writes the sum of a bag.
func (t *Table) Sum(sum []float32, bag Bag) {
	clear(sum)
	cpu.Gather(sum, t.Data, bag.Rows)
	for k := range sum {
		sum[k] *= bag.Weight
	}
}

// Part is the rows of a table that one core updates. If each part goes through
// the bags in the same order, the number of parts changes nothing.
type Part struct {
	from, count uint32
	// Memory for one bag.
	chosen, rows []int32
	stepSizes    []float32
}

// Split cuts the table into parts of equal size.
func (t *Table) Split(count int) []*Part {
	parts, size := make([]*Part, count), (t.Rows+count-1)/count
	for i := range parts {
		parts[i] = &Part{from: uint32(i * size), count: uint32(size)}
	}
	return parts
}

// choose returns the positions in a bag of the part's rows, and room for as many rows and step sizes.
func (p *Part) choose(bag Bag) (chosen, rows []int32, stepSizes []float32) {
	if len(p.chosen) < len(bag.Rows) {
		p.chosen, p.rows, p.stepSizes = make([]int32, len(bag.Rows)), make([]int32, len(bag.Rows)), make([]float32, len(bag.Rows))
	}
	count := 0
	for k, row := range bag.Rows {
		p.chosen[count] = int32(k)
		if uint32(row)-p.from < p.count { // compiles to no branch
			count++
		}
	}
	return p.chosen[:count], p.rows[:count], p.stepSizes[:count]
}

// Prefetch starts to load what Step will change for a bag.
func (t *Table) Prefetch(part *Part, bag Bag) {
	chosen, rows, _ := part.choose(bag)
	for i, k := range chosen {
		rows[i] = bag.Rows[k]
	}
	t.PrefetchRows(rows)
	cpu.Matrix{Cols: 1, Data: t.squares}.PrefetchRows(rows)
}

// Gradient is that of a bag's sum.
type Gradient struct {
	values []float32
	square float32 // their mean square
}

// NewGradient keeps the values, which must not change while it is in use.
func NewGradient(values []float32) Gradient { return Gradient{values, meanSquare(values)} }

// Step moves those of a bag's rows that are in the part against the gradient.
func (t *Table) Step(part *Part, bag Bag, gradient Gradient, rate float32) {
	chosen, rows, stepSizes := part.choose(bag)
	if len(chosen) == 0 {
		return
	}
	square := gradient.square * bag.Weight * bag.Weight
	for i, k := range chosen {
		rows[i] = bag.Rows[k]
		stepSizes[i] = t.stepSize(rows[i], square, rate) * bag.Weight
	}
	cpu.Scatter(gradient.values, t.Data, rows, stepSizes)
}

// stepSize counts a row's squared gradient, and returns what to multiply that gradient by.
func (t *Table) stepSize(row int32, square, rate float32) float32 {
	t.squares[row] += square
	return -rate / float32(math.Sqrt(float64(t.squares[row])))
}

func meanSquare(values []float32) float32 {
	var a, b, c, d float32
	for rest := values; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d = a+rest[0]*rest[0], b+rest[1]*rest[1], c+rest[2]*rest[2], d+rest[3]*rest[3]
	}
	return (a + b + c + d) / float32(len(values))
}
