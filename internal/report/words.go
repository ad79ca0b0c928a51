package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize/geo"
)

const (
	leastWithWord    = 5 // places in a country
	mostWords        = 3000
	spellingsOfAWord = 4
	tagsOfAWord      = 5
)

// Word is the poster's Figure 1: the tags, by country, of the places with a word in their names.
type Word struct {
	// Spellings differ only in their accents. The commonest is first.
	Spellings []string `json:"spellings"`
	// Countries has the one with most places first, then those that differ most from it, then the rest by size.
	Countries []WordInCountry `json:"countries"`
	// Contrast is high if the word clearly means one thing in one country and another elsewhere.
	Contrast float64 `json:"contrast"`
}

// WordInCountry has the commonest tags of some places.
type WordInCountry struct {
	Country string  `json:"country"`
	Places  int     `json:"places"`
	Tags    []Count `json:"tags"`
}

// fold takes the accents off a word, as the page does to what is typed.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r >= '\u0300' && r <= '\u036f' {
			return -1
		}
		return r
	}, norm.NFD.String(word))
}

type wordUse struct {
	word    string // folded
	country geo.Country
}

// findWords returns the places that use each word, and how often it is spelt in each way.
func findWords(places []*keptPlace) (users map[wordUse][]*keptPlace, spellings map[string]int) {
	users, spellings = map[wordUse][]*keptPlace{}, map[string]int{}
	for _, p := range places {
		if len(p.tags) == 0 {
			continue
		}
		for _, word := range insight.Words(norm.NFC.String(strings.ToLower(p.Name))) {
			// Two Latin letters are an article or an initial; two Chinese ones are six bytes.
			if len(word) <= 2 || !strings.ContainsFunc(word, unicode.IsLetter) {
				continue
			}
			spellings[word]++
			use := wordUse{fold(word), p.country}
			if earlier := users[use]; len(earlier) == 0 || earlier[len(earlier)-1] != p {
				users[use] = append(earlier, p)
			}
		}
	}
	return users, spellings
}

func countWords(places []*keptPlace) []Word {
	users, spellings := findWords(places)
	byWord, totals := map[string][]WordInCountry{}, map[string]int{}
	for use, places := range users {
		if len(places) >= leastWithWord {
			byWord[use.word] = append(byWord[use.word], WordInCountry{Country: use.country.String(), Places: len(places), Tags: tagsOf(places)})
			totals[use.word] += len(places)
		}
	}
	maps.DeleteFunc(spellings, func(spelling string, _ int) bool { return totals[fold(spelling)] == 0 })
	spellingsOf := map[string][]string{}
	for _, spelling := range commonest(spellings) {
		word := fold(spelling.Name)
		spellingsOf[word] = append(spellingsOf[word], spelling.Name)
	}
	words := []Word{}
	for _, word := range firstOf(commonest(totals), mostWords) {
		words = append(words, newWord(firstOf(spellingsOf[word.Name], spellingsOfAWord), byWord[word.Name]))
	}
	return words
}

func newWord(spellings []string, countries []WordInCountry) Word {
	slices.SortFunc(countries, func(a, b WordInCountry) int { return cmp.Or(b.Places-a.Places, cmp.Compare(a.Country, b.Country)) })
	largest, others := &countries[0], countries[1:]
	slices.SortStableFunc(others, func(a, b WordInCountry) int { return cmp.Compare(contrast(largest, &b), contrast(largest, &a)) })
	word := Word{Spellings: spellings, Countries: countries}
	if len(others) > 0 {
		word.Contrast = round(contrast(largest, &others[0]), 2)
	}
	return word
}

func tagsOf(places []*keptPlace) []Count {
	counts := map[string]int{}
	for _, p := range places {
		for _, tag := range p.tags {
			counts[tag]++
		}
	}
	return firstOf(commonest(counts), tagsOfAWord)
}

// contrast is how far the favourite tag of each country leads that of the other, weighted
// by the evidence. It is 0 if they have the same favourite.
func contrast(largest, other *WordInCountry) float64 {
	ours, theirs := largest.Tags[0].Name, other.Tags[0].Name
	lead := min(largest.share(ours)-largest.share(theirs), other.share(theirs)-other.share(ours))
	return lead * math.Log(float64(other.Places)/(leastWithWord-1))
}

func (w *WordInCountry) share(tag string) float64 {
	if i := slices.IndexFunc(w.Tags, func(c Count) bool { return c.Name == tag }); i >= 0 {
		return float64(w.Tags[i].Count) / float64(w.Places)
	}
	return 0
}
