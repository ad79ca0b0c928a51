package cpu

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// OnHugePages copies a table that is read at random to memory that the kernel may back with
// huge pages. On small ones, nearly every read first misses the address cache.
//
// The copy lasts only while owner is reachable. It lies outside the Go heap, where it would
// let as much garbage again pile up between collections.
func OnHugePages[Owner any, T int8 | uint64](owner *Owner, table []T) []T {
	size := len(table) * int(unsafe.Sizeof(table[0]))
	if size < hugePageBytes/2 {
		return table
	}
	// The spare pages allow for alignment at both ends, and are never touched.
	mapping, err := unix.Mmap(-1, 0, size+2*hugePageBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return table
	}
	runtime.AddCleanup(owner, func(mapping []byte) { _ = unix.Munmap(mapping) }, mapping)
	if unix.Madvise(mapping, unix.MADV_HUGEPAGE) != nil {
		return table
	}
	start := -uintptr(unsafe.Pointer(&mapping[0])) % hugePageBytes
	moved := unsafe.Slice((*T)(unsafe.Pointer(&mapping[start])), len(table))
	copy(moved, table)
	return moved
}
