package cpu

import "math"

// Matrix is a dense matrix, stored by rows.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Data: MakeHuge[float32](rows * cols)}
}

// Row returns row i, sharing its memory.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// SetTranspose fills m with the transpose of source.
func (m Matrix) SetTranspose(source Matrix) {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			row[j] = source.Data[j*source.Cols+i]
		}
	}
}

// Sparse is the left side of a matrix product, with its zeros left out. Most
// activations and gradients behind a ReLU are zero, so a product that skips them
// does a fraction of the work, and it is about as fast as any when none is.
type Sparse struct {
	stride  int
	counts  []int
	columns []int32
	values  []float32
	panel   []float32 // for Multiply
}

// NewSparse returns a matrix of zeros with room for every element.
func NewSparse(rows, cols int) *Sparse {
	stride := cols + 16 // an odd number of cache lines keeps rows from evicting each other
	return &Sparse{
		stride:  stride,
		counts:  make([]int, rows),
		columns: make([]int32, rows*stride),
		values:  make([]float32, rows*stride),
	}
}

// Row returns the elements of row i. The caller may change their values.
func (s *Sparse) Row(i int) (columns []int32, values []float32) {
	from, to := i*s.stride, i*s.stride+s.counts[i]
	return s.columns[from:to], s.values[from:to]
}

// SetRow replaces row i with the elements of dense that are not zero.
// Its length is a multiple of quant.Align.
func (s *Sparse) SetRow(i int, dense []float32) { s.setRow(i, dense, math.MaxInt32) }

// SetRowPositive is SetRow for the elements that exceed zero.
func (s *Sparse) SetRowPositive(i int, dense []float32) { s.setRow(i, dense, -1) }

func (s *Sparse) setRow(i int, dense []float32, mask int32) {
	s.counts[i] = floats.compress(s.columns[i*s.stride:][:len(dense)], s.values[i*s.stride:][:len(dense)], dense, mask)
}

// Truncate keeps the first count elements of row i.
func (s *Sparse) Truncate(i, count int) { s.counts[i] = count }

// SetTranspose fills s with the transpose of source.
func (s *Sparse) SetTranspose(source *Sparse) {
	clear(s.counts)
	for i := range source.counts {
		columns, values := source.Row(i)
		for k, j := range columns {
			at := int(j)*s.stride + s.counts[j]
			s.columns[at], s.values[at] = int32(i), values[k]
			s.counts[j]++
		}
	}
}

// Multiply sets product to s×right, plus bias in each row unless it is nil. The
// width of right is a multiple of quant.Align.
func (s *Sparse) Multiply(product, right Matrix, bias []float32) {
	for from := 0; from < right.Cols; from += floats.panelWidth {
		to := min(from+floats.panelWidth, right.Cols)
		// A contiguous copy of these columns stays in the cache for all rows.
		s.panel = s.panel[:0]
		for k := range right.Rows {
			s.panel = append(s.panel, right.Row(k)[from:to]...)
		}
		for i := range s.counts {
			sums := product.Row(i)[from:to]
			if bias == nil {
				clear(sums)
			} else {
				copy(sums, bias[from:to])
			}
			columns, values := s.Row(i)
			floats.gather(sums, s.panel, columns, values)
		}
	}
}
