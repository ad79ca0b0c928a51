//go:build !amd64 && !arm64

package cpu

import "unsafe"

func prefetch(unsafe.Pointer, uint64, []uint32) {}
