package cpu

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The other tests compare the fastest kernels with the portable ones. Equal bits carry
// that over to AVX2, and mean that both train the same model.
func TestFloatSumsAreThoseOfAVX2(t *testing.T) {
	if !hasAVX2 {
		t.Skip("this processor lacks AVX2")
	}
	t.Run(candidateKernels()[0].Name, rapid.MakeCheck(func(t *rapid.T) {
		const height = 10
		random, width, count := drawRandom(t), drawWidth(t), rapid.IntRange(0, 40).Draw(t, "count")
		rows, start := integers[int32](random, count, 0, height-1), normals(random, (2+height)*width+count, 1)
		tileRows := rapid.IntRange(1, TileRows).Draw(t, "tileRows")
		run := func(k floatKernels, d denseKernels) ([]float32, []int32) {
			memory, columns := slices.Clone(start), make([]int32, width)
			vector, matrix, weights := memory[:width], memory[2*width:][:height*width], memory[(2+height)*width:]
			k.gather(vector, matrix, rows, weights)
			k.scatter(vector, matrix, rows, weights)
			k.dots(vector, matrix, rows, weights)
			d.tiles(matrix, width, start, 3, 1, start[:2*width], tileRows, 2)
			values := memory[width:][:width]
			kept := k.compress(columns, values, vector, -1)
			clear(values[kept:])
			return memory, columns[:kept]
		}
		got, gotColumns := run(floats, dense)
		want, wantColumns := run(avx2FloatKernels, denseKernels{tiles: tilesAVX2})
		sameBits := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
		if !slices.EqualFunc(got, want, sameBits) || !slices.Equal(gotColumns, wantColumns) {
			t.Fatal("the results differ")
		}
	}))
}
