package cpu

import (
	"slices"
	"sync"
)

// A tile of a product has as many sums as AVX2 can keep in registers.
const (
	TileRows  = 6
	TileWidth = 16
)

// denseKernels are the routines that train an LSTM.
type denseKernels struct {
	tiles        func(product []float32, productStride int, left []float32, rowStride, depthStride int, panels []float32, rows, depth int)
	cellForward  func(gates, previous, cell, squashed, state []float32)
	cellBackward func(gates, previous, squashed, stateGradient, cellGradient []float32)
}

var (
	dense                = fastestDenseKernels()
	portableDenseKernels = denseKernels{tilesPortable, cellForwardPortable, cellBackwardPortable}
)

// Slice returns the rows in [from, to), sharing their memory.
func (m Matrix) Slice(from, to int) Matrix {
	return Matrix{Rows: to - from, Cols: m.Cols, Data: m.Data[from*m.Cols : to*m.Cols]}
}

// Resize gives m the given shape, reusing its memory. Its values are then arbitrary.
func (m *Matrix) Resize(rows, cols int) {
	*m = Matrix{Rows: rows, Cols: cols, Data: slices.Grow(m.Data[:0], rows*cols)[:rows*cols]}
}

// GatherScaled adds weights[i] times row rows[i] of matrix to sums, for each i.
func GatherScaled(sums, matrix []float32, rows []int32, weights []float32) {
	floats.gather(sums, matrix, rows, weights[:len(rows)])
}

// Packed is the right side of a dense product, stored as panels of TileWidth
// columns. The zero value is ready for Set or SetTranspose.
type Packed struct {
	depth, width int
	panels       []float32
}

func (p *Packed) resize(depth, width int) {
	p.depth, p.width, p.panels = depth, width, slices.Grow(p.panels[:0], depth*width)[:depth*width]
}

// Set copies m, whose width is a multiple of TileWidth.
func (p *Packed) Set(m Matrix) { p.setColumns(m, 0, m.Cols) }

func (p *Packed) setColumns(m Matrix, from, to int) {
	p.resize(m.Rows, to-from)
	for k := range m.Rows {
		at := k * TileWidth
		for row := m.Row(k)[from:to]; len(row) >= TileWidth; row = row[TileWidth:] {
			piece := [TileWidth]float32(row) // through a local, which saves a call to memmove
			*(*[TileWidth]float32)(p.panels[at:]) = piece
			at += m.Rows * TileWidth
		}
	}
}

// SetTranspose copies the transpose of m, whose height is a multiple of TileWidth.
func (p *Packed) SetTranspose(m Matrix) {
	p.resize(m.Cols, m.Rows)
	for j := 0; j < m.Rows && m.Cols > 0; j += 4 {
		a, b, c, d := m.Row(j), m.Row(j + 1)[:m.Cols], m.Row(j + 2)[:m.Cols], m.Row(j + 3)[:m.Cols]
		panel := p.panels[(j-j%TileWidth)*m.Cols+j%TileWidth:]
		for k := range a {
			four := (*[4]float32)(panel[k*TileWidth:])
			four[0], four[1], four[2], four[3] = a[k], b[k], c[k], d[k]
		}
	}
}

// MultiplyAdd adds left×right to product, on the calling goroutine. Columns of
// left beyond the height of right are ignored.
func MultiplyAdd(product, left Matrix, right *Packed) {
	if product.Rows != left.Rows || left.Cols < right.depth || product.Cols != right.width {
		panic("cpu: the shapes of a product do not match")
	}
	right.multiplyAdd(product, 0, left.Data, left.Cols, 1)
}

var panels = sync.Pool{New: func() any { return new([]float32) }}

// MultiplyAddTransposed adds the transpose of left, times right, to product, on
// all cores. Columns of left beyond the height of product are ignored.
func MultiplyAddTransposed(product, left, right Matrix) {
	if product.Rows > left.Cols || left.Rows != right.Rows || product.Cols != right.Cols {
		panic("cpu: the shapes of a product do not match")
	}
	const depth, width = 128, 256 // a block that stays in the second-level cache
	Parallel(right.Cols, width, func(from, to int) {
		buffer, _ := panels.Get().(*[]float32)
		block := Packed{panels: *buffer}
		for k := 0; k < right.Rows; k += depth {
			block.setColumns(right.Slice(k, min(k+depth, right.Rows)), from, to)
			block.multiplyAdd(product, from, left.Data[k*left.Cols:], 1, left.Cols)
		}
		*buffer = block.panels
		panels.Put(buffer)
	})
}

// multiplyAdd adds to product from the given column on. Element (i, k) of the
// left side is left[i*rowStride+k*depthStride].
func (p *Packed) multiplyAdd(product Matrix, column int, left []float32, rowStride, depthStride int) {
	if len(p.panels) == 0 {
		return
	}
	for i := 0; i < product.Rows; i += TileRows {
		dense.tiles(product.Data[i*product.Cols+column:], product.Cols, left[i*rowStride:], rowStride, depthStride,
			p.panels, min(product.Rows-i, TileRows), p.depth)
	}
}

// tilesPortable adds one to TileRows rows of a product, for every panel.
func tilesPortable(product []float32, productStride int, left []float32, rowStride, depthStride int, panels []float32, rows, depth int) {
	for column := 0; column*depth < len(panels); column += TileWidth {
		for i := range rows {
			sums := product[i*productStride+column:][:TileWidth]
			for j := 0; j < TileWidth; j += 4 {
				var a, b, c, d float32
				for k := range depth {
					x, right := left[i*rowStride+k*depthStride], panels[column*depth+k*TileWidth+j:][:4]
					a, b, c, d = a+x*right[0], b+x*right[1], c+x*right[2], d+x*right[3]
				}
				sums[j], sums[j+1], sums[j+2], sums[j+3] = sums[j]+a, sums[j+1]+b, sums[j+2]+c, sums[j+3]+d
			}
		}
	}
}
