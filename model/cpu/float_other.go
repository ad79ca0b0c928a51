//go:build !amd64

package cpu

func fastestFloatKernels() floatKernels { return portableFloatKernels }
