package hours

import (
	"strings"

	"github.com/tidwall/gjson"
)

// A language settles the words that mean different things in different ones:
// "ma" is Monday in Dutch and Tuesday in French.
type language uint8

// The words of English are known in every language, unless it has its own meaning for them.
const (
	english language = iota
	german
	dutch
	french
	spanish
	italian
	portuguese
	polish
	russian
	japanese
	languageCount
)

// readOtherLanguage reads a value in the language that has most of its words. Languages that
// tie must agree, except that German, which OpenStreetMap's mappers often mix in, wins a tie.
func readOtherLanguage(text string, week *Week) bool {
	counts, most := countWords(text)
	found := false
	for l := german; l < languageCount && most > 0; l++ {
		var reading Week
		switch {
		case counts[l] < most || !readAnyFormat(text, l, &reading):
		case found && reading != *week:
			return false
		default:
			*week, found = reading, true
			if l == german {
				return true
			}
		}
	}
	return found
}

// countWords counts the words of each language. most is 0 if all of them could be English.
func countWords(text string) (counts [languageCount]int, most int) {
	var alsoEnglish [languageCount]int
	foreign, englishDays := false, false
	for text != "" {
		entry, length := longestEntry(text, languageCount)
		text = text[length:]
		if entry == nil || entry.weak {
			continue
		}
		inEnglish, tally := entry.own[english], &alsoEnglish
		if inEnglish.kind == invalid {
			foreign, tally = true, &counts
		}
		englishDays = englishDays || inEnglish.kind == weekdays && daySet(inEnglish.value) != saturday
		for l := german; l < languageCount; l++ {
			if entry.own[l].kind != invalid {
				tally[l]++
			}
		}
	}
	for l := german; l < languageCount && foreign; l++ {
		if !englishDays { // "Sa" makes "Ma-Sa" French, but says nothing in "Ma-Fr, Sa"
			counts[l] += alsoEnglish[l]
		}
		most = max(most, counts[l])
	}
	return counts, most
}

// looksLikeJSON tells a list from Japanese days in brackets, as in "[月～金] 9:00～18:00".
func looksLikeJSON(text string, l language) bool {
	return text[0] == '{' || text[0] == '[' && (l != japanese || strings.Contains(text, "'") || gjson.Valid(text))
}
