package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func normals(random *rand.Rand, n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * deviation)
	}
	return values
}

func requireClose(t *rapid.T, got, want []float32, absolute float64) {
	const relative = 1e-5
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= absolute+relative*math.Abs(float64(want[i]))) {
			t.Fatalf("element %d = %v, want %v", i, got[i], want[i])
		}
	}
}

func TestRowKernelsMatchPortable(t *testing.T) {
	type kernel = func(vector, matrix []float32, rows []int32, weights []float32)
	for name, pair := range map[string][2]kernel{
		"gather":  {floats.gather, portableFloatKernels.gather},
		"scatter": {floats.scatter, portableFloatKernels.scatter},
		"dots":    {floats.dots, portableFloatKernels.dots},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			const height = 10
			random, width, count := drawRandom(t), drawWidth(t), rapid.IntRange(0, 40).Draw(t, "count")
			rows := integers[int32](random, count, 0, height-1)
			got := normals(random, width+height*width+count+1, 1)
			want := slices.Clone(got)
			for i, memory := range [][]float32{got, want} {
				pair[i](memory[:width], memory[width:][:height*width], rows, memory[width+height*width:][:count])
			}
			requireClose(t, got, want, 1e-4)
		}))
	}
}

func TestCompressMatchesPortable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, n := drawRandom(t), drawWidth(t)
		dense, mask := normals(random, n, 1), rapid.SampledFrom([]int32{-1, math.MaxInt32}).Draw(t, "mask")
		for range rapid.IntRange(0, 4*n).Draw(t, "zeros") {
			dense[random.IntN(n)] *= 0 // keeps the sign
		}
		columns, values := make([]int32, 2*n), make([]float32, 2*n)
		got := floats.compress(columns[:n], values[:n], dense, mask)
		want := compressPortable(columns[n:], values[n:], dense, mask)
		if !slices.Equal(columns[:got], columns[n:n+want]) || !slices.Equal(values[:got], values[n:n+want]) {
			t.Fatalf("got %v, want %v", columns[:got], columns[n:n+want])
		}
	})
}

func TestSigmoidMatchesPortable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := normals(drawRandom(t), drawWidth(t), rapid.SampledFrom([]float64{1, 15, 1e5}).Draw(t, "deviation"))
		want := slices.Clone(got)
		Sigmoid(got)
		sigmoidPortable(want)
		requireClose(t, got, want, 0)
	})
}

func TestAdamMatchesPortable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, n := drawRandom(t), drawWidth(t)
		got, want := make([]float32, 3*n), make([]float32, 3*n)
		for range 5 {
			gradients := normals(random, n, 1)
			Adam(got[:n], gradients, got[n:], got[2*n:], 0.1, 1e-5)
			adamPortable(want[:n], gradients, want[n:], want[2*n:], 0.1, 1e-5)
		}
		requireClose(t, got, want, 1e-5)
	})
}

func TestMultiplyMatchesTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, cols := drawRandom(t), drawWidth(t)
		rows, inner := drawWidth(t), rapid.IntRange(1, 70).Draw(t, "inner")
		rectify := rapid.Bool().Draw(t, "rectify")
		leftT := Matrix{inner, rows, normals(random, inner*rows, 1)}
		right, bias := Matrix{inner, cols, normals(random, inner*cols, 1)}, normals(random, cols, 1)
		clear(leftT.Data[:len(leftT.Data)/3])

		sparseT, sparse := NewSparse(inner, rows), NewSparse(rows, inner)
		for k := range inner {
			if rectify {
				sparseT.SetRowPositive(k, leftT.Row(k))
			} else {
				sparseT.SetRow(k, leftT.Row(k))
			}
		}
		sparse.SetTranspose(sparseT)
		got := Matrix{rows, cols, normals(random, rows*cols, 1)}
		sparse.Multiply(got, right, bias)

		for i := range rows {
			want := slices.Clone(bias)
			for k := range inner {
				if weight := leftT.Row(k)[i]; weight > 0 || !rectify {
					addScaledPortable(want, right.Row(k), weight)
				}
			}
			requireClose(t, got.Row(i), want, 1e-4)
		}
	})
}
