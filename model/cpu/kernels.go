package cpu

import "github.com/pgtags/pgtags/model/quant"

// rowGroup is how many rows SumRows takes at a time.
const rowGroup = 4

// Kernels are the integer routines for one instruction set. In both, len(sums)
// is a positive multiple of quant.Align, and no slice need be aligned.
type Kernels struct {
	Name string

	// SumRows adds weights[i] times row rows[i] of matrix to sums, for each i.
	// The rows are len(sums) wide. Both lists have the same length, a multiple
	// of four that may be zero. No product exceeds 16383 in magnitude.
	SumRows func(sums []int32, matrix []int8, rows []int32, weights []uint8)

	// Select replaces sums[i] with sums[i]*multipliers[i] >> quant.Shift. It lists
	// in chosen, in order, each i at which the result reaches floor, and returns
	// their count. All three slices have one length; the rest of chosen is scratch.
	Select func(chosen, sums, multipliers []int32, floor int32) int
}

// Supported lists the kernels that this processor can run: the fastest first,
// and the portable ones last.
func Supported() []Kernels {
	return append(vectorKernels(), Kernels{Name: "portable", SumRows: sumRowsPortable, Select: selectPortable})
}

func sumRowsPortable(sums []int32, matrix []int8, rows []int32, weights []uint8) {
	row := func(i int) []int8 { return matrix[int(rows[i])*len(sums):][:len(sums)] }
	for i := 0; i < len(rows); i += rowGroup {
		a, b, c, d := row(i), row(i+1), row(i+2), row(i+3)
		wa, wb, wc, wd := int32(weights[i]), int32(weights[i+1]), int32(weights[i+2]), int32(weights[i+3])
		for j := range sums {
			sums[j] += wa*int32(a[j]) + wb*int32(b[j]) + wc*int32(c[j]) + wd*int32(d[j])
		}
	}
}

func selectPortable(chosen, sums, multipliers []int32, floor int32) int {
	count := 0
	for i := range sums {
		sums[i] = sums[i] * multipliers[i] >> quant.Shift
		chosen[count] = int32(i)
		if sums[i] >= floor {
			count++
		}
	}
	return count
}
