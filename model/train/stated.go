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
	tags     []string
	byStem   map[string]int32
	borneOut map[string]bool    // the words that count; nil is all
	uses     map[int32][]string // by tag: the word, each time that it named a tag which its place has
	places   []int              // by tag
	pairs    map[[2]int32]int   // the places that have a tag, by the main one of their others
}

// findStatedTags keeps the words like those of the tags' own names that the examples bear out: of
// the places with that word and some other tag, a fair share have the tag as well.
func findStatedTags(data *trainingData) *statedTags {
	const fewestPlaces, leastShare = 5, 0.3
	s := &statedTags{tags: data.tags, byStem: namingStems(data.tags), places: make([]int, len(data.tags)), pairs: map[[2]int32]int{}}
	could, do := map[string]int{}, map[string]int{}
	s.uses = map[int32][]string{}
	for i := range data.train {
		e := &data.train[i]
		for word, tag := range s.named(e) {
			has := slices.Contains(e.Tags, tag)
			if has && len(e.Tags) > 1 {
				do[word]++
				s.uses[tag] = append(s.uses[tag], word)
			}
			if len(e.Tags) > 1 || len(e.Tags) == 1 && !has {
				could[word]++
			}
		}
	}
	s.borneOut = map[string]bool{}
	for word, count := range do {
		s.borneOut[word] = count >= fewestPlaces && ratio(count, could[word]) >= leastShare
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

// namingStems gives the tag for each word or stem that is a tag's whole name, or is in that of only one.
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

// named yields the words of an example's name that name a tag which it records.
func (s *statedTags) named(e *dataset.Row) iter.Seq2[string, int32] {
	return func(yield func(string, int32) bool) {
		for _, word := range insight.Words(strings.ToLower(e.Place.Name)) {
			tag, found := s.byStem[word]
			if !found {
				tag, found = s.byStem[stemOf(word)]
			}
			if found && (s.borneOut == nil || s.borneOut[word]) && !e.Unlabelled.Holds(s.tags[tag]) && !yield(word, tag) {
				return
			}
		}
	}
}

// mainTag returns the commonest of the tags but one, which says what kind of place has them. It is -1 if there is none.
func (s *statedTags) mainTag(tags []int32, but int32) int32 {
	main := int32(-1)
	for _, tag := range tags {
		if tag != but && int(tag) < len(s.places) && (main < 0 || s.places[tag] > s.places[main]) {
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
		e := &examples[i]
		for _, tag := range s.named(e) {
			if s.mayGain(e, tag) {
				e.Tags = append(slices.Clip(e.Tags), tag)
			}
			e.States = e.States || slices.Contains(e.Tags, tag)
		}
	}
}

// inventLessons adds a word that states another tag to the names of some examples, so that a
// Chinese restaurant becomes "Golden Dragon Ramen". Few real places show that a name outweighs
// a known tag which seldom goes with it, and the network would let that tag rule the other out.
func (s *statedTags) inventLessons(examples []dataset.Row, random *rand.Rand) []lesson {
	const share = 0.45
	var tags []int32
	for _, tag := range slices.Sorted(maps.Keys(s.uses)) {
		if s.uses[tag] = slices.DeleteFunc(s.uses[tag], func(word string) bool { return !s.borneOut[word] }); len(s.uses[tag]) > 0 {
			tags = append(tags, tag)
		}
	}
	var lessons []lesson
	for i := range examples {
		e := &examples[i]
		if len(tags) == 0 || len(e.Tags) < 2 || !isComplete(e) || random.Float64() >= share {
			continue
		}
		stated, known := pick(random, tags), s.mainTag(e.Tags, s.mainTag(e.Tags, -1))
		if s.mayGain(e, stated) {
			invented := &dataset.Row{Place: e.Place, Tags: append(slices.Clip(e.Tags), stated), Guessed: true, States: true}
			invented.Place.Name += " " + pick(random, s.uses[stated])
			lessons = append(lessons, lesson{invented, known})
		}
	}
	return lessons
}
