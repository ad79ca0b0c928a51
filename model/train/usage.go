package train

import (
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/dataset"
)

// tagAgreement estimates the chance that two of some places share a tag. They must come in random order.
type tagAgreement struct {
	count  int32
	agreed int32 // the times that a place shared a tag with the one before
	before []int32
}

func (a *tagAgreement) add(tags []int32) {
	if slices.ContainsFunc(tags, func(tag int32) bool { return slices.Contains(a.before, tag) }) {
		a.agreed++
	}
	a.count, a.before = a.count+1, tags
}

func (a *tagAgreement) chance() float64 { return ratio(int(a.agreed), int(a.count)-1) }

// wordUse is how one word is used in the examples' names.
type wordUse struct {
	tagAgreement
	last int32 // the times that it ended a name of several words
}

// wordUses are by the word in lower case.
type wordUses map[string]*wordUse

func lowerWords(name string) []string { return insight.Words(strings.ToLower(name)) }

// countWords takes examples in random order.
func countWords(examples []dataset.Row) wordUses {
	uses := wordUses{}
	for i := range examples {
		words := lowerWords(examples[i].Place.Name)
		for k, word := range words {
			u := uses[word]
			if u == nil {
				u = new(wordUse)
				uses[word] = u
			}
			u.add(examples[i].Tags)
			if k > 0 && k == len(words)-1 {
				u.last++
			}
		}
	}
	return uses
}

// markClear finds the names with a word that mostly means one kind of place.
func (uses wordUses) markClear(examples []dataset.Row) {
	const fewestPlaces, leastAgreement = 4, 0.45
	for i := range examples {
		for _, word := range lowerWords(examples[i].Place.Name) {
			if u := uses[word]; u.count >= fewestPlaces && u.chance() >= leastAgreement {
				examples[i].ClearName = true
			}
		}
	}
}
