package cpu

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model/quant"
)

// vectorKernels are the sets that the processor both claims to run and runs
// correctly. A faulty emulator, hypervisor or kernel then costs speed, not answers.
var vectorKernels = sync.OnceValue(func() []Kernels { return trusted(candidateKernels(), slog.Default()) })

func trusted(candidates []Kernels, logger *slog.Logger) []Kernels {
	var sets []Kernels
	for _, set := range candidates {
		if agreesWithPortable(set) {
			sets = append(sets, set)
		} else {
			logger.Warn("not using kernels that disagree with the portable ones; please report this", "kernels", set.Name)
		}
	}
	return slices.Clip(sets) // callers append
}

// agreesWithPortable runs a layer on fixed numbers, in well under a millisecond.
func agreesWithPortable(set Kernels) bool {
	const width, height = 7 * quant.Align, quant.Align // takes a block of each size, from 128 columns down
	random := rand.New(rand.NewPCG(0, 0))
	matrix, rows, weights := make([]int8, height*width), make([]int32, height), make([]uint8, height)
	for i := range matrix {
		matrix[i] = int8(random.IntN(2*quant.MaxWeight+1) - quant.MaxWeight)
	}
	for i, row := range random.Perm(height) {
		rows[i], weights[i] = int32(row), uint8(math.MaxUint8*i/(height-1))
	}
	want, multipliers := make([]int32, width), make([]int32, width)
	for j := range want {
		want[j], multipliers[j] = random.Int32N(1<<16)-1<<15, random.Int32N(1<<quant.Shift)
	}

	got := slices.Clone(want)
	set.SumRows(got, matrix, rows, weights)
	sumRowsPortable(want, matrix, rows, weights)
	sameRows := slices.Equal(got, want)
	panels := toPanels(matrix, width)
	set.SumPanels(got, panels, weights)
	sumPanelsPortable(want, panels, weights)
	if !sameRows || !slices.Equal(got, want) {
		return false
	}
	if set.Embed != nil {
		gotInputs, wantInputs := make([]uint8, width), make([]uint8, width)
		set.Embed(gotInputs, matrix, rows, multipliers[0])
		set.embedBySums(newScratch(width), wantInputs, matrix, rows, multipliers[0])
		if !slices.Equal(gotInputs, wantInputs) {
			return false
		}
	}
	floor := want[0] * multipliers[0] >> quant.Shift // makes a tie
	gotChosen, wantChosen := make([]int32, width), make([]int32, width)
	gotCount, wantCount := set.Select(gotChosen, got, multipliers, floor), selectPortable(wantChosen, want, multipliers, floor)
	return gotCount == wantCount && slices.Equal(got, want) && slices.Equal(gotChosen[:wantCount], wantChosen[:wantCount])
}
