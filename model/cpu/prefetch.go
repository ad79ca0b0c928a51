package cpu

import "unsafe"

// Tables are far larger than the cache, and waiting for their rows would cost more than all the arithmetic. So the
// rows for the next places are requested while the current ones are worked on.

const lineBytes = 64

// PrefetchBuckets starts to load the bucket key*len(buckets) >> 32, for each key.
func PrefetchBuckets(buckets []uint64, keys []uint32) {
	prefetch(unsafe.Pointer(unsafe.SliceData(buckets)), 8*uint64(len(buckets)), keys)
}

// PrefetchRows starts to load the given rows.
func (m Matrix) PrefetchRows(rows []int32) {
	table := unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(m.Data))), 4*len(m.Data))
	for line := 0; line < 4*m.Cols; line += lineBytes {
		prefetchRows(table[line:], 4*m.Cols, rows)
	}
}

func prefetchRows(table []int8, width int, rows []int32) {
	numbers := unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows))
	prefetch(unsafe.Pointer(unsafe.SliceData(table)), uint64(width)<<32, numbers)
}

// prefetchWhole starts to load every cache line of a row of up to 512 bytes.
func prefetchWhole(row []int8) {
	prefetchRows(row, lineBytes, lineNumbers[:len(row)/lineBytes])
}

var lineNumbers = []int32{0, 1, 2, 3, 4, 5, 6, 7}
