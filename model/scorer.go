package model

import (
	"slices"

	"github.com/pgtags/pgtags/vectorize"
)

// Query asks about one place.
type Query struct {
	// Score fails for the whole batch unless Model.OwnCultures resolves the culture of Place.
	Place vectorize.Place
	// Known has the tags that the place has, in any order and with any repeats. The name of a
	// group says that it has some tag of that group. Strings for which Model.KnownNumber finds neither are ignored.
	Known []string
	// Group, unless blank, keeps the answer to the tags of that group. Score fails
	// for the whole batch unless Taxonomy.Group accepts it.
	Group     string
	Threshold float64 // the lowest score wanted
	// TopK is the most tags wanted; negative means no limit. Known tags of the vocabulary, and of
	// the Group if there is one, rank first and count. In a model that does not read them, they
	// count where it ranks them.
	TopK int
	Kind Kind
}

// Kind is what a Query asks for.
type Kind uint8

const (
	// Additions asks for the tags to add.
	Additions Kind = iota
	// Candidates asks for the tags that any threshold from the query's up would add.
	// Answer.At then gives the additions at each.
	Candidates
	// Conflicts asks for the known tags that the place's name contradicts. Threshold is the
	// lowest score of a tag to suggest instead. Group and TopK play no part.
	Conflicts
)

// Equal reports whether two queries ask the same, and so have the same answer.
func (q *Query) Equal(other *Query) bool {
	return q.Place == other.Place && slices.Equal(q.Known, other.Known) && q.Group == other.Group &&
		q.Threshold == other.Threshold && q.TopK == other.TopK && q.Kind == other.Kind
}

// ScoredTag is a tag with its probability.
type ScoredTag struct {
	Tag   int32 // indexes Model.Tags
	Score float32
}

// Answer is the answer to a Query.
type Answer struct {
	// Tags has those with float64(Score) >= Query.Threshold, best first, and never a known one.
	Tags []ScoredTag
	// Conflicts answers a query of that Kind, in the order of Model.Tags.
	Conflicts []Conflict
	// GroupScore is the chance that the place has any tag of Query.Group: 1 if it is known to.
	GroupScore float32
	// OwnGuess has the thresholds at which Candidates gives no additions.
	OwnGuess        Thresholds
	UnreadableHours bool // the hours were given but treated as missing
}

// Thresholds are those above Above, up to and including UpTo. The zero value has none.
type Thresholds struct{ Above, UpTo float32 }

// Has reports whether a threshold is among them.
func (t Thresholds) Has(threshold float64) bool {
	return float64(t.Above) < threshold && threshold <= float64(t.UpTo)
}

// Conflict is a known tag that a name contradicts. Both scores are those without any known tags.
type Conflict struct{ Known, Instead ScoredTag }

// At returns the additions at a threshold, from the answer to a query for Candidates.
func (a *Answer) At(threshold float64) []ScoredTag {
	if a.OwnGuess.Has(threshold) {
		return nil
	}
	return reaching(a.Tags, threshold)
}

// Set makes a a copy of other, reusing its own capacity.
func (a *Answer) Set(other *Answer) {
	tags, conflicts := a.Tags[:0], a.Conflicts[:0]
	tags, conflicts = append(tags, other.Tags...), append(conflicts, other.Conflicts...)
	*a = *other
	a.Tags, a.Conflicts = tags, conflicts
}

// reaching returns the start of a ranking, as far as it reaches a threshold.
func reaching(ranking []ScoredTag, threshold float64) []ScoredTag {
	for i, tag := range ranking {
		if !(float64(tag.Score) >= threshold) {
			return ranking[:i]
		}
	}
	return ranking
}

// Scorer answers queries. It is safe for concurrent use.
type Scorer interface {
	// Score writes the answer to queries[i] into answers[i], reusing the
	// capacity of its slices. It keeps no reference to the queries' strings.
	// A small batch runs on the calling goroutine, a large one on all cores.
	Score(queries []Query, answers []Answer) error
	// Device describes the hardware in use, for logs.
	Device() string
	Close() error
}
