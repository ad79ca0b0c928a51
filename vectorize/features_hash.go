package vectorize

// hash is a running multiplicative hash, whose upper half is the key.
type hash uint64

// Each kind of feature starts its hash differently. The values are part of FeatureVersion.
const (
	kindGram hash = (iota + 1) << 40
	kindWord
	kindFirstWord
	kindLastWord
	kindWordPair
	kindWholeName
	kindCell
	kindOpenDays
	kindWeeklyHours
	kindOpening
	kindClosing
	kindOpeningAndClosing
	kindBreak
	kindCulture
	kindWordCount
	kindLength
)

func (h hash) add(value uint64) hash {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (h ^ h>>32 ^ hash(value)) * goldenRatio
}

func (h hash) key() uint32 { return uint32(h >> 32) }

func keyOf(kind hash, values ...int) uint32 {
	h := kind.add(0)
	for _, value := range values {
		h = h.add(uint64(value))
	}
	return h.key()
}
