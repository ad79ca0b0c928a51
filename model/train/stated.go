package train

import (
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/dataset"
)

// statedTags finds the tags that a place's name states, as "Ramen Hachi" states Ramen.
// Stored tags are incomplete, and a network that took each absence for a no would learn
// to leave out what a name plainly says. So training counts those tags as true.
type statedTags struct {
	tags      []string
	byStem    map[string]int32
	confirmed map[string]bool    // the words that do state their tag; nil stands for all
	uses      map[int32][]string // by tag: the words that named it on places that have it, with repeats
	places    []int              // by tag
	pairs     map[[2]int32]int   // counts of places, by a tag and the mainTag of their other tags
}

// findStatedTags starts from the words that resemble a tag's own name. It confirms a word if, of the places with
// that word and some other tag, a fair share have this tag as well.
func findStatedTags(data *trainingData) *statedTags {
	const fewestPlaces, leastShare = 5, 0.3
	s := &statedTags{tags: data.tags, byStem: namingStems(data.tags), places: make([]int, len(data.tags)), pairs: map[[2]int32]int{}}
	eligible, having := map[string]int{}, map[string]int{}
	s.uses = map[int32][]string{}
	for i := range data.train {
		e := &data.train[i]
		for word, tag := range s.named(e) {
			has := slices.Contains(e.Tags, tag)
			if has && len(e.Tags) > 1 {
				having[word]++
				s.uses[tag] = append(s.uses[tag], word)
			}
			if len(e.Tags) > 1 || len(e.Tags) == 1 && !has {
				eligible[word]++
			}
		}
	}
	s.confirmed = map[string]bool{}
	for word, count := range having {
		s.confirmed[word] = count >= fewestPlaces && ratio(count, eligible[word]) >= leastShare
	}

	for i := range data.train {
		for _, tag := range data.train[i].Tags {
			s.places[tag]++
		}
	}
	for i := range data.train {
		e := &data.train[i]
		for _, tag := range e.Tags {
			if len(e.Tags) > 1 {
				s.pairs[[2]int32{tag, s.mainTag(e.Tags, tag)}]++
			}
		}
	}
	return s
}

// stemOf lets "pizzeria" name Pizza.
func stemOf(word string) string {
	const letters = 4
	runes := []rune(word)
	return string(runes[:min(len(runes), letters)])
}

// namingStems maps to a tag its whole name, and each word and stem that occurs in no other tag's name.
func namingStems(tags []string) map[string]int32 {
	const several = -1
	byStem := map[string]int32{}
	for tag, name := range tags {
		for _, word := range insight.Words(strings.ToLower(name)) {
			for _, stem := range []string{word, stemOf(word)} {
				if other, taken := byStem[stem]; taken && other != int32(tag) {
					byStem[stem] = several
				} else {
					byStem[stem] = int32(tag)
				}
			}
		}
	}
	for tag, name := range tags {
		byStem[strings.ToLower(name)] = int32(tag)
	}
	maps.DeleteFunc(byStem, func(_ string, tag int32) bool { return tag == several })
	return byStem
}

// named yields the words of an example's name that name a tag, unless the example leaves that tag unlabelled.
func (s *statedTags) named(e *dataset.Row) iter.Seq2[string, int32] {
	return func(yield func(string, int32) bool) {
		for _, word := range insight.Words(strings.ToLower(e.Place.Name)) {
			tag, found := s.byStem[word]
			if !found {
				tag, found = s.byStem[stemOf(word)]
			}
			if found && (s.confirmed == nil || s.confirmed[word]) && !e.Unlabelled.Holds(s.tags[tag]) && !yield(word, tag) {
				return
			}
		}
	}
}

// mainTag returns the commonest of the tags other than except, which stands for the kind of place. It is -1 if
// there is none.
func (s *statedTags) mainTag(tags []int32, except int32) int32 {
	main := int32(-1)
	for _, tag := range tags {
		if tag != except && int(tag) < len(s.places) && (main < 0 || s.places[tag] > s.places[main]) {
			main = tag
		}
	}
	return main
}

// mayGain reports whether an example lacks a tag that suits its kind: Pizza
// suits a restaurant, but not a shoe shop in Pizza Lane.
func (s *statedTags) mayGain(e *dataset.Row, tag int32) bool {
	const leastShare = 0.05
	return !e.Judged && !slices.Contains(e.Tags, tag) && ratio(s.pairs[[2]int32{tag, s.mainTag(e.Tags, tag)}], s.places[tag]) >= leastShare
}

// fill gives each example the tags that its name states.
func (s *statedTags) fill(examples []dataset.Row) {
	for i := range examples {
		s.fillOne(&examples[i])
	}
}

func (s *statedTags) fillOne(e *dataset.Row) {
	for _, tag := range s.named(e) {
		if s.mayGain(e, tag) {
			e.Tags = append(slices.Clip(e.Tags), tag)
		}
		e.NameStatesTag = e.NameStatesTag || slices.Contains(e.Tags, tag)
	}
}

// inventCases copies some examples, and adds to the name a word that states another tag, so that a Chinese
// restaurant becomes "Golden Dragon Ramen". Few real places pair such a name with such a known tag. Without these
// cases, knowing Chinese would rule Ramen out whatever the name says.
func (s *statedTags) inventCases(examples []dataset.Row, random *rand.Rand) []trainingCase {
	const share = 0.45
	var tags []int32
	for _, tag := range slices.Sorted(maps.Keys(s.uses)) {
		s.uses[tag] = slices.DeleteFunc(s.uses[tag], func(word string) bool { return !s.confirmed[word] })
		if len(s.uses[tag]) > 0 {
			tags = append(tags, tag)
		}
	}
	var cases []trainingCase
	for i := range examples {
		e := &examples[i]
		if len(tags) == 0 || len(e.Tags) < 2 || !isComplete(e) || random.Float64() >= share {
			continue
		}
		stated, known := pick(random, tags), s.mainTag(e.Tags, s.mainTag(e.Tags, -1))
		if s.mayGain(e, stated) {
			invented := &dataset.Row{Place: e.Place, Tags: append(slices.Clip(e.Tags), stated), Guessed: true, NameStatesTag: true}
			invented.Place.Name += " " + pick(random, s.uses[stated])
			cases = append(cases, trainingCase{invented, known})
		}
	}
	return cases
}
