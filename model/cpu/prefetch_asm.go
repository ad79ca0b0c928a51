//go:build amd64 || arm64

package cpu

import "unsafe"

// prefetch requests the address base + number*scale>>32 for each number. It never faults.
//
//go:noescape
func prefetch(base unsafe.Pointer, scale uint64, numbers []uint32)
