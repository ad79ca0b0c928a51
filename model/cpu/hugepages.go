package cpu

import "unsafe"

// MakeHuge is make for a slice that may be large, and is read at random. It asks for huge
// pages, since on small ones nearly every read first misses the address cache.
func MakeHuge[T any](length int) []T {
	values := make([]T, length)
	if length > 0 {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), length*int(unsafe.Sizeof(values[0]))))
	}
	return values
}
