package hours

import (
	"iter"
	"math/bits"
)

// The lengths of a day and a week. A week starts on Monday at 00:00.
const (
	MinutesPerDay  = 24 * 60
	MinutesPerWeek = daysPerWeek * MinutesPerDay
)

const (
	daysPerWeek = 7
	wordBits    = 64
)

// Week is the set of minutes in which a place is open. The zero value is always
// closed, and two spellings of the same hours give equal Weeks.
type Week struct {
	open [MinutesPerWeek/wordBits + 1]uint64
}

// OpenMinutes counts the open minutes in [from, to), which must lie within the week.
func (w *Week) OpenMinutes(from, to int) int {
	count := 0
	for i := from / wordBits; i*wordBits < to; i++ {
		count += bits.OnesCount64(w.open[i] & wordMask(i, from, to))
	}
	return count
}

// Spans yields each stretch of open minutes as [start, end), in order. A stretch
// runs on through midnight, except at the end of the week.
func (w *Week) Spans() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := w.next(0, 0); start < MinutesPerWeek; {
			end := w.next(start, ^uint64(0))
			if !yield(start, end) {
				return
			}
			start = w.next(end, 0)
		}
	}
}

// next finds the first minute, at or after from, whose bit differs from those of fill.
func (w *Week) next(from int, fill uint64) int {
	wanted := ^uint64(0) << (from % wordBits)
	for i := from / wordBits; i < len(w.open); i++ {
		if found := (w.open[i] ^ fill) & wanted; found != 0 {
			return i*wordBits + bits.TrailingZeros64(found)
		}
		wanted = ^uint64(0)
	}
	return MinutesPerWeek
}

// wordMask selects the bits of word i that stand for minutes in [from, to).
func wordMask(i, from, to int) uint64 {
	first := i * wordBits
	return ^uint64(0) << uint(max(from-first, 0)) &^ (^uint64(0) << uint(to-first))
}

// set opens or closes the minutes in [from, to), which may run past Sunday into Monday.
func (w *Week) set(from, to int, open bool) {
	if to > MinutesPerWeek {
		w.set(max(from-MinutesPerWeek, 0), to-MinutesPerWeek, open)
		to = MinutesPerWeek
	}
	if from >= to {
		return
	}
	var fill uint64
	if open {
		fill = ^uint64(0)
	}
	first, last := from/wordBits, (to-1)/wordBits
	for _, i := range [...]int{first, last} {
		w.open[i] ^= (w.open[i] ^ fill) & wordMask(i, from, to)
	}
	for i := first + 1; i < last; i++ {
		w.open[i] = fill
	}
}
