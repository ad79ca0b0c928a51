//go:build !amd64 && !arm64

package cpu

func candidateKernels() []Kernels { return nil }
