package network

import (
	"math"
	"math/rand/v2"
	"runtime"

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
	const initialSize, initialSquare = 0.02, 0.01
	t := &Table{Matrix: cpu.NewMatrix(rows, width), squares: cpu.MakeHuge[float32](rows)}
	for row := range t.squares {
		t.squares[row] = initialSquare
	}
	fillUniform(t.Data, initialSize, random)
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

// Step moves the rows of bags[i] against the gradient of their sum, which
// starts at the given column of row i.
func (t *Table) Step(bags []Bag, gradients cpu.Matrix, column int, rate float32) {
	t.inRanges(func(from, to int32) {
		var rows []int32
		var steps []float32
		for i, bag := range bags {
			gradient := gradients.Row(i)[column:][:t.Cols]
			square := meanSquare(gradient) * bag.Weight * bag.Weight
			rows, steps = rows[:0], steps[:0]
			for _, row := range bag.Rows {
				if row >= from && row < to {
					rows, steps = append(rows, row), append(steps, t.stride(row, square, rate)*bag.Weight)
				}
			}
			cpu.Scatter(gradient, t.Data, rows, steps)
		}
	})
}

// inRanges gives each core a range of the rows. If each goes through the bags in
// order, the number of cores changes nothing.
func (t *Table) inRanges(work func(from, to int32)) {
	cores := runtime.GOMAXPROCS(0)
	cpu.Parallel(t.Rows, (t.Rows+cores-1)/cores, func(from, to int) { work(int32(from), int32(to)) })
}

// stride counts a row's squared gradient, and returns what to multiply that gradient by.
func (t *Table) stride(row int32, square, rate float32) float32 {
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
