//go:build !amd64

package cpu

func vectorKernels() []Kernels { return nil }
