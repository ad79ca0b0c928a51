package cpu

import "golang.org/x/sys/cpu"

//go:generate go run ./internal/gen -avx512 -out avx512_amd64.s -stubs avx512_amd64.go -pkg cpu
//go:generate go run ./internal/gen -lstm -out lstm_amd64.s -stubs lstm_amd64.go -pkg cpu

var (
	hasAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasPOPCNT
	hasAVX512 = hasAVX2 && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VNNI
)

func candidateKernels() []Kernels {
	var sets []Kernels
	if hasAVX512 {
		sets = append(sets, Kernels{
			Name: "avx512", Embed: embedAVX2, SumRows: sumRowsAVX512, SumPanels: sumPanelsAVX512, Select: selectAVX512,
			lstmRecur: recurAVX512, lstmStep: stepAVX2,
		})
	}
	if hasAVX2 {
		sets = append(sets, Kernels{
			Name: "avx2", Embed: embedAVX2, SumRows: sumRowsAVX2, SumPanels: sumPanelsAVX2, Select: selectAVX2,
			lstmRecur: recurAVX2, lstmStep: stepAVX2,
		})
	}
	return sets
}

var avx2FloatKernels = floatKernels{gatherAVX2, scatterAVX2, dotsAVX2, compressAVX2, sigmoidAVX2, adamAVX2, 64}

func fastestFloatKernels() floatKernels {
	switch {
	case hasAVX512:
		return floatKernels{gatherAVX512, scatterAVX512, dotsAVX512, compressAVX512, sigmoidAVX2, adamAVX2, 128}
	case hasAVX2:
		return avx2FloatKernels
	}
	return portableFloatKernels
}
