package cpu

import (
	"golang.org/x/sys/cpu"

	"github.com/pgtags/pgtags/model/quant"
)

// shift lets the assembly see quant.Shift.
const shift = quant.Shift

func candidateKernels() []Kernels {
	if !cpu.ARM64.HasASIMDDP { // the dot product, in nearly every core since 2018
		return nil
	}
	return []Kernels{{Name: "neon", SumRows: sumRowsNEON, SumPanels: sumPanelsNEON, Select: selectNEON}}
}

func fastestFloatKernels() floatKernels {
	kernels := portableFloatKernels
	kernels.gather, kernels.scatter, kernels.dots = gatherNEON, scatterNEON, dotsNEON
	return kernels
}

//go:noescape
func sumRowsNEON(sums []int32, matrix []int8, rows []int32, weights []uint8)

//go:noescape
func sumPanelsNEON(sums []int32, panels []int8, inputs []uint8)

//go:noescape
func selectNEON(chosen, sums, multipliers []int32, floor int32) int

//go:noescape
func gatherNEON(vector, matrix []float32, rows []int32, values []float32)

//go:noescape
func scatterNEON(vector, matrix []float32, rows []int32, values []float32)

//go:noescape
func dotsNEON(vector, matrix []float32, rows []int32, values []float32)
