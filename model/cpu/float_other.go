//go:build !amd64 && !arm64

package cpu

func fastestFloatKernels() floatKernels { return portableFloatKernels }
