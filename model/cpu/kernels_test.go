package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/model/quant"
)

func drawRandom(t *rapid.T) *rand.Rand {
	return rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
}

func drawWidth(t *rapid.T) int { return quant.Align * rapid.IntRange(1, 9).Draw(t, "blocks") }

// integers are from low to high, and often at either end. The slice starts at
// an odd address where its type allows.
func integers[T int8 | uint8 | int16 | int32](random *rand.Rand, n int, low, high int64) []T {
	values := make([]T, n+1)[1:]
	for i := range values {
		values[i] = T([]int64{low, high, low + random.Int64N(high-low+1)}[min(random.IntN(4), 2)])
	}
	return values
}

func eachKernelSet(t *testing.T, property func(*rapid.T, Kernels)) {
	for _, kernels := range Supported() {
		t.Run(kernels.Name, rapid.MakeCheck(func(t *rapid.T) { property(t, kernels) }))
	}
}

func TestEmbedMatchesPortable(t *testing.T) {
	portable := Supported()[len(Supported())-1]
	eachKernelSet(t, func(t *rapid.T, kernels Kernels) {
		random, width, height := drawRandom(t), drawWidth(t), rapid.Int64Range(1, 20).Draw(t, "height")
		count := rapid.SampledFrom([]int{0, 1, 7, 60, maxEmbedRows, maxEmbedRows + 1, 600}).Draw(t, "rows")
		multiplier := rapid.OneOf(rapid.Int32Range(0, 1<<quant.Shift), rapid.Int32()).Draw(t, "multiplier")
		table := integers[int8](random, int(height)*width, -128, 127)
		rows := integers[int32](random, count, 0, height-1)

		got, want := make([]uint8, width+quant.Align), make([]uint8, width+quant.Align)
		(&Backend{kernels: kernels}).embed(newScratch(width), got[:width], table, rows, multiplier)
		(&Backend{kernels: portable}).embed(newScratch(width), want[:width], table, rows, multiplier)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSumRowsMatchesPortable(t *testing.T) {
	eachKernelSet(t, func(t *rapid.T, kernels Kernels) {
		const height = 20
		random, width := drawRandom(t), drawWidth(t)
		count := rowGroup * rapid.IntRange(0, 150).Draw(t, "groups")
		limits := rapid.SampledFrom([][3]int64{{-quant.MaxWeight, quant.MaxWeight, 255}, {-128, 127, 1}, {-127, 127, 129}}).Draw(t, "limits")
		matrix := integers[int8](random, height*width, limits[0], limits[1])
		rows, weights := integers[int32](random, count, 0, height-1), integers[uint8](random, count, 0, limits[2])

		got := integers[int32](random, width+quant.Align, math.MinInt32, math.MaxInt32)
		want := slices.Clone(got)
		kernels.SumRows(got[:width], matrix, rows, weights)
		sumRowsPortable(want[:width], matrix, rows, weights)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSumPanelsMatchesPortableSumRows(t *testing.T) {
	eachKernelSet(t, func(t *rapid.T, kernels Kernels) {
		random, width, height := drawRandom(t), drawWidth(t), drawWidth(t)
		matrix, inputs := integers[int8](random, height*width, -quant.MaxWeight, quant.MaxWeight), integers[uint8](random, height, 0, 255)
		rows := make([]int32, height)
		for i := range rows {
			rows[i] = int32(i)
		}
		got := integers[int32](random, width+quant.Align, math.MinInt32, math.MaxInt32)
		want := slices.Clone(got)
		kernels.SumPanels(got[:width], toPanels(matrix, width), inputs)
		sumRowsPortable(want[:width], matrix, rows, inputs)
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSelectMatchesPortable(t *testing.T) {
	eachKernelSet(t, func(t *rapid.T, kernels Kernels) {
		random, width := drawRandom(t), drawWidth(t)
		size := rapid.SampledFrom([]int64{100, 1 << 16, math.MaxInt32}).Draw(t, "size")
		floor := rapid.SampledFrom([]int32{math.MinInt32, -2, 0, 1, 300, math.MaxInt32}).Draw(t, "floor")
		multipliers := integers[int32](random, width, -size, size)
		got := integers[int32](random, width+quant.Align, -size, size)
		want := slices.Clone(got)

		gotChosen, wantChosen := make([]int32, width+quant.Align), make([]int32, width)
		gotCount := kernels.Select(gotChosen[:width], got[:width], multipliers, floor)
		wantCount := selectPortable(wantChosen, want[:width], multipliers, floor)
		if !slices.Equal(got, want) || !slices.Equal(gotChosen[:gotCount], wantChosen[:wantCount]) {
			t.Fatalf("got %v of %v, want %v of %v", gotChosen[:gotCount], got, wantChosen[:wantCount], want)
		}
		if slices.Max(gotChosen[width:]) != 0 {
			t.Fatal("wrote past the end of chosen")
		}
	})
}
