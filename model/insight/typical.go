package insight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// A model keeps the words that are typical of each tag's names, worldwide and in
// each country, as stand-ins for the places themselves. They are stored as text:
// a line for each group, such as "\n17JP\tword\t25\tword\t9" for tag 17 in Japan,
// where each word is followed by the number of places that had it.
const (
	// fewestPlaces keeps out a word that could point to one row of the training data.
	fewestPlaces = 5

	placesPerGroup  = 2000
	wordsPerCountry = 12
	wordsWorldwide  = 32
)

// placeGroup is the places that have a tag in one country, or worldwide if that is 0.
type placeGroup struct {
	tag     int32
	country geo.Country
	own     string // a culture of the model's own, in which the worldwide words are weighed
}

func (g placeGroup) heading() string { return fmt.Sprintf("\n%d%s\t", g.tag, g.country) }

type typicalWord struct {
	text   string
	places int
}

// FindTypicalWords returns the stored form of the typical words. The examples are in random order.
func FindTypicalWords(m *model.Model, examples []dataset.Row) (string, error) {
	groups := map[placeGroup][]*vectorize.Place{}
	for i := range examples {
		place := &examples[i].Place
		for _, country := range slices.Compact([]geo.Country{0, place.Country()}) {
			for _, tag := range examples[i].Tags {
				if group := (placeGroup{tag: tag, country: country}); len(groups[group]) < placesPerGroup {
					groups[group] = append(groups[group], place)
				}
			}
		}
	}
	scorer := model.NewCPUScorer(m)
	defer scorer.Close()
	order := slices.SortedFunc(maps.Keys(groups), func(a, b placeGroup) int {
		return cmp.Or(cmp.Compare(a.tag, b.tag), cmp.Compare(a.country, b.country))
	})
	lines, failures := make([]string, len(order)), make([]error, len(order))
	cpu.Parallel(len(order), 1, func(i, _ int) {
		var words []typicalWord
		words, failures[i] = order[i].choose(scorer, frequentWords(groups[order[i]]))
		before := order[i].heading()
		for _, word := range words {
			lines[i], before = fmt.Sprintf("%s%s%s\t%d", lines[i], before, word.text, word.places), "\t"
		}
	})
	if err := cmp.Or(failures...); err != nil {
		return "", fmt.Errorf("find the tags' typical words: %w", err)
	}
	return strings.Join(lines, ""), nil
}

// frequentWords returns the words that enough different places have, commonest first.
func frequentWords(places []*vectorize.Place) []typicalWord {
	if len(places) < fewestPlaces {
		return nil
	}
	counts, seen := make(map[string]int, len(places)), make(map[vectorize.Place]bool, len(places))
	var spans []span
	var own []string
	for _, place := range places {
		name := strings.ToLower(ReadPart(place.Name))
		identity := vectorize.Place{Name: name, Lat: place.Lat, Lon: place.Lon}
		if seen[identity] {
			continue
		}
		seen[identity] = true
		spans, own = splitWords(spans, name), own[:0]
		for _, s := range spans {
			if word := name[s.start:s.end]; !slices.Contains(own, word) {
				own = append(own, word)
				counts[word]++
			}
		}
	}
	var words []typicalWord
	for word, count := range counts {
		if count >= fewestPlaces && strings.ContainsFunc(word, unicode.IsLetter) {
			words = append(words, typicalWord{word, count})
		}
	}
	slices.SortFunc(words, func(a, b typicalWord) int {
		return cmp.Or(cmp.Compare(b.places, a.places), cmp.Compare(a.text, b.text))
	})
	return words
}

// choose keeps the words that weigh most, which leaves out those like "the" that suit any tag.
func (g placeGroup) choose(s model.Scorer, words []typicalWord) ([]typicalWord, error) {
	const candidatesPerWord = 3
	limit := wordsPerCountry
	if g.country == 0 {
		limit = wordsWorldwide
	}
	weighted, err := g.weigh(s, words[:min(len(words), candidatesPerWord*limit)])
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(weighted, func(a, b weightedWord) int { return cmp.Compare(b.weight, a.weight) })
	chosen := make([]typicalWord, min(len(weighted), limit))
	for i := range chosen {
		chosen[i] = weighted[i].typicalWord
	}
	return chosen, nil
}

// A weightedWord's weight is its number of places times the tag's score for the word alone.
type weightedWord struct {
	typicalWord
	weight float64
}

// weigh leaves out the words that do not suggest the group's tag in its country.
func (g placeGroup) weigh(s model.Scorer, words []typicalWord) ([]weightedWord, error) {
	const lowestScore = 0.05
	queries, answers := make([]model.Query, len(words)), make([]model.Answer, len(words))
	for i, word := range words {
		queries[i] = model.Query{Place: vectorize.Place{Name: word.text, Culture: g.country, CultureText: g.own}, Threshold: lowestScore, TopK: -1}
	}
	if err := s.Score(queries, answers); err != nil {
		return nil, err
	}
	var weighted []weightedWord
	for i, word := range words {
		if k := slices.IndexFunc(answers[i].Tags, func(t model.ScoredTag) bool { return t.Tag == g.tag }); k >= 0 {
			weighted = append(weighted, weightedWord{word, float64(word.places) * float64(answers[i].Tags[k].Score)})
		}
	}
	return weighted, nil
}

// wordsOf reads one group's line of the stored words.
func wordsOf(m *model.Model, group placeGroup) []typicalWord {
	_, line, _ := strings.Cut(m.Parts().TypicalWords, group.heading())
	line, _, _ = strings.Cut(line, "\n")
	fields := strings.SplitN(line, "\t", 2*wordsWorldwide+1)
	var words []typicalWord
	for ; len(fields) >= 2; fields = fields[2:] {
		if places, err := strconv.Atoi(fields[1]); err == nil && places > 0 {
			words = append(words, typicalWord{fields[0], places})
		}
	}
	return words
}
