package vectorize

import (
	"slices"

	"github.com/pgtags/pgtags/vectorize/geo"
)

const longestGram = 5

// MaxNameKeys is the most keys that a name can have. Each character, and the
// space on either side, starts its n-grams and accounts for at most one word key.
const MaxNameKeys = (maxNameCharacters*longestSpelling + 2) * (longestGram + 1)

// appendGramKeys adds the character n-grams of text, which begins and ends with
// a space. One or two ASCII letters or spaces say next to nothing and are left out.
func appendGramKeys(keys []uint32, text []character) []uint32 {
	count := len(keys)
	keys = slices.Grow(keys, len(text)*longestGram)
	keys = keys[:cap(keys)]
	for i, first := range text {
		h, telling := kindGram.add(uint64(first)), first.telling()
		keys[count] = h.key()
		count += telling
		if i+1 == len(text) {
			break
		}
		h = h.add(uint64(text[i+1]))
		keys[count] = h.key()
		count += telling | text[i+1].telling()
		for _, next := range text[i+2 : min(i+longestGram, len(text))] {
			h = h.add(uint64(next))
			keys[count] = h.key()
			count++
		}
	}
	return keys[:count]
}

// telling is 0 for a space or an ASCII letter, and else 1. As a number it costs no branch.
func (c character) telling() int {
	outsideLetters, notSpace := 0, 0
	if c-(letter|'a') > 'z'-'a' {
		outsideLetters = 1
	}
	if c != space {
		notSpace = 1
	}
	return outsideLetters & notSpace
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

// appendFirstWords picks the keys of single words from the result of appendWordKeys.
func appendFirstWords(words, wordKeys []uint32) []uint32 {
	const keysPerWord, closingKeys, mostWords = 2, 2, 8
	for i := 0; i < min(len(wordKeys)-closingKeys, mostWords*keysPerWord); i += keysPerWord {
		words = append(words, wordKeys[i])
	}
	return words
}

// appendSizeKeys gives the length of a name, which a scaled sum of its pieces hides.
func appendSizeKeys(keys []uint32, text []character, words int) []uint32 {
	const charactersPerStep, mostSteps = 3, 15
	return append(keys, keyOf(kindWordCount, words), keyOf(kindLength, min(len(text)/charactersPerStep, mostSteps)))
}

// appendCultureKeys pairs the country with each word, since "hotel" means one
// thing in Dhaka and another in Ankara.
func appendCultureKeys(keys, words []uint32, country geo.Country) []uint32 {
	h := kindCulture.add(uint64(country))
	for _, word := range words {
		keys = append(keys, h.add(uint64(word)).key())
	}
	return keys
}
