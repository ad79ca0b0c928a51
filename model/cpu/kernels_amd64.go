package cpu

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT

func vectorKernels() []Kernels {
	var sets []Kernels
	if hasAVX2 {
		sets = append(sets, Kernels{Name: "avx2", SumRows: sumRowsAVX2, Select: selectAVX2})
	}
	return sets
}

func fastestFloatKernels() floatKernels {
	if !hasAVX2 {
		return portableFloatKernels
	}
	return floatKernels{
		gather:  gatherAVX2,
		scatter: scatterAVX2,
		dots:    dotsAVX2,
		sigmoid: sigmoidAVX2,
		adam:    adamAVX2,
	}
}
