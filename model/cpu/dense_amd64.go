package cpu

//go:generate go run ./internal/gen -dense -out dense_avx2_amd64.s -stubs dense_avx2_amd64.go -pkg cpu

func fastestDenseKernels() denseKernels {
	switch {
	case hasAVX512:
		return denseKernels{tilesAVX512, cellForwardAVX2, cellBackwardAVX2}
	case hasAVX2:
		return denseKernels{tilesAVX2, cellForwardAVX2, cellBackwardAVX2}
	}
	return portableDenseKernels
}
