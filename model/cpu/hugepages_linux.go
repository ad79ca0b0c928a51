package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// adviseHugePages asks for them on the whole pages within some memory. The kernel may decline.
func adviseHugePages(memory []byte) {
	start := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % hugePageBytes)
	if size := (len(memory) - start) / hugePageBytes * hugePageBytes; size > 0 {
		_ = unix.Madvise(memory[start:start+size], unix.MADV_HUGEPAGE)
	}
}
