package vectorize

import "slices"

const longestGram = 5

// MaxNameKeys is the most keys that a name can have. Each character, and the
// space on either side, starts its n-grams and accounts for at most one word key.
const MaxNameKeys = (maxNameCharacters + 2) * (longestGram + 1)

// appendGramKeys adds the character n-grams of text, which begins and ends with
// a space. Single ASCII letters and spaces say next to nothing and are left out.
func appendGramKeys(keys []uint32, text []character) []uint32 {
	count := len(keys)
	keys = slices.Grow(keys, len(text)*longestGram)
	keys = keys[:cap(keys)]
	for i, first := range text {
		h := kindGram.add(uint64(first))
		if first != space && (first < letter|'a' || first > letter|'z') {
			keys[count] = h.key()
			count++
		}
		for _, next := range text[i+1 : min(i+longestGram, len(text))] {
			h = h.add(uint64(next))
			keys[count] = h.key()
			count++
		}
	}
	return keys[:count]
}

// appendWordKeys adds each word, each pair of neighbours, the first and last
// words, and the whole name. A word is a run of letters, marks and digits.
func appendWordKeys(keys []uint32, text []character) []uint32 {
	word, previous, whole := kindWord, kindWord, kindWholeName
	for _, c := range text {
		if c&letter != 0 {
			word = word.add(uint64(c))
			continue
		}
		if word == kindWord {
			continue
		}
		link := kindFirstWord
		if previous != kindWord {
			link = kindWordPair.add(uint64(previous))
		}
		keys = append(keys, word.key(), link.add(uint64(word)).key())
		word, previous, whole = kindWord, word, whole.add(uint64(word))
	}
	if previous == kindWord {
		return keys
	}
	return append(keys, kindLastWord.add(uint64(previous)).key(), whole.key())
}
