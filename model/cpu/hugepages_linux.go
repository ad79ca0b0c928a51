package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// OnHugePages gives a table that is read at random in memory that the kernel may back with
// huge pages. On small ones, nearly every read first misses the address cache.
func OnHugePages[T int8 | uint64](table []T) []T {
	size := int(unsafe.Sizeof(table[0]))
	if len(table)*size < hugePageBytes/2 {
		return table
	}
	length := (len(table)*size + hugePageBytes - 1) &^ (hugePageBytes - 1)
	memory := make([]byte, length+hugePageBytes)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePageBytes:][:length]
	if unix.Madvise(memory, unix.MADV_HUGEPAGE) != nil {
		return table
	}
	moved := unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), len(table))
	copy(moved, table)
	return moved
}
