package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize/geo"
)

const (
	leastWithWord    = 5 // places in a country
	mostWords        = 3000
	countriesOfAWord = 6
	tagsOfAWord      = 5
)

// Word is the poster's Figure 1: the tags, by country, of the places with a word in their names.
type Word struct {
	Word      string          `json:"word"`
	Countries []WordInCountry `json:"countries"` // those with most places first
	// Contrast is high if the word clearly means one thing in one country and another elsewhere.
	Contrast float64 `json:"contrast"`
}

// WordInCountry has the commonest tags of some places.
type WordInCountry struct {
	Country string  `json:"country"`
	Places  int     `json:"places"`
	Tags    []Count `json:"tags"`
}

func countWords(places []*keptPlace) []Word {
	type use struct {
		word    string
		country geo.Country
	}
	users := map[use][]*keptPlace{}
	for _, p := range places {
		if len(p.tags) == 0 {
			continue
		}
		for _, word := range slices.Compact(slices.Sorted(slices.Values(insight.Words(strings.ToLower(p.Name))))) {
			// Two Latin letters are an article or an initial; two Chinese ones are six bytes.
			if len(word) > 2 && strings.ContainsFunc(word, unicode.IsLetter) {
				users[use{word, p.country}] = append(users[use{word, p.country}], p)
			}
		}
	}
	byWord, totals := map[string][]WordInCountry{}, map[string]int{}
	for u, places := range users {
		if len(places) >= leastWithWord {
			byWord[u.word] = append(byWord[u.word], WordInCountry{Country: u.country.String(), Places: len(places), Tags: tagsOf(places)})
			totals[u.word] += len(places)
		}
	}
	words := []Word{}
	for _, word := range firstOf(commonest(totals), mostWords) {
		countries := byWord[word.Name]
		slices.SortFunc(countries, func(a, b WordInCountry) int { return cmp.Or(b.Places-a.Places, cmp.Compare(a.Country, b.Country)) })
		countries = firstOf(countries, countriesOfAWord)
		words = append(words, Word{Word: word.Name, Countries: countries, Contrast: round(contrast(countries), 2)})
	}
	return words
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

// contrast compares the first country with each other: how far the favourite tag
// of each leads that of the other, weighted by the evidence.
func contrast(countries []WordInCountry) (most float64) {
	first := &countries[0]
	for _, other := range countries[1:] {
		ours, theirs := first.Tags[0].Name, other.Tags[0].Name
		lead := min(first.share(ours)-first.share(theirs), other.share(theirs)-other.share(ours))
		most = max(most, lead*math.Log(float64(other.Places)/leastWithWord))
	}
	return most
}

func (w *WordInCountry) share(tag string) float64 {
	if i := slices.IndexFunc(w.Tags, func(c Count) bool { return c.Name == tag }); i >= 0 {
		return float64(w.Tags[i].Count) / float64(w.Places)
	}
	return 0
}
