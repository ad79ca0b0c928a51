package arch

import (
	"math"
	"slices"
)

// Dictionary gives table rows to frequent feature keys, and none to the rest,
// which therefore neither disturb trained rows nor cost a cache miss.
//
// The high bits of a key choose a bucket of four 16-bit slots, and its low bits
// are the fingerprint that one slot may hold. A slot's position is its row.
type Dictionary []uint64

const (
	// SlotsPerBucket is the number of rows in each element of a Dictionary.
	SlotsPerBucket = 4
	slotBits       = 16
)

// Rows returns the number of rows in its table.
func (d Dictionary) Rows() int { return len(d) * SlotsPerBucket }

func (d Dictionary) locate(key uint32) (bucket int, fingerprint uint64) {
	return int(uint64(key) * uint64(len(d)) >> 32), max(uint64(uint16(key)), 1) // 0 is an empty slot
}

// AppendRows adds the rows of the keys that have one. It compiles to no branch on
// the outcome, so the look-ups overlap.
func (d Dictionary) AppendRows(rows []int32, keys []uint32) []int32 {
	const lowBits, highBits, slotNumbers = 0x0001000100010001, 0x8000800080008000, 0x0000000100020003
	count := len(rows)
	rows = slices.Grow(rows, len(keys))[:count+len(keys)]
	for _, key := range keys {
		bucket, fingerprint := d.locate(key)
		difference := d[bucket] ^ fingerprint*lowBits
		matches := (difference - lowBits) &^ difference & highBits // the lowest bit set is in a zero slot
		// Multiplying by that bit shifts its slot's number to the top, faster than counting zeros.
		slot := (matches & -matches >> (slotBits - 1)) * slotNumbers >> (3 * slotBits)
		rows[count] = int32(bucket*SlotsPerBucket + int(slot))
		if matches != 0 {
			count++
		}
	}
	return rows[:count]
}

// Insert gives key a row if its bucket has one left, and returns that or -1.
func (d Dictionary) Insert(key uint32) int {
	bucket, fingerprint := d.locate(key)
	for slot := range SlotsPerBucket {
		if held := uint64(uint16(d[bucket] >> (slot * slotBits))); held == 0 || held == fingerprint {
			d[bucket] |= fingerprint << (slot * slotBits)
			return bucket*SlotsPerBucket + slot
		}
	}
	return -1
}

// Evict gives key the last row of its bucket that is not kept, and returns that
// or -1. Keys are inserted commonest first, so the rarest goes.
func (d Dictionary) Evict(key uint32, kept []bool) int {
	bucket, fingerprint := d.locate(key)
	for slot := SlotsPerBucket - 1; slot >= 0; slot-- {
		if row, shift := bucket*SlotsPerBucket+slot, slot*slotBits; !kept[row] {
			d[bucket] = d[bucket]&^(math.MaxUint16<<shift) | fingerprint<<shift
			return row
		}
	}
	return -1
}
