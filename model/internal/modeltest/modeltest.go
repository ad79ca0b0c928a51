// Package modeltest has invented places and helpers for the tests of the model's packages.
package modeltest

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Stream yields the examples.
func Stream(examples []model.Example) model.Examples {
	return func(yield func(model.Example, error) bool) {
		for _, e := range examples {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// At is a place with a position.
func At(name string, lat, lon float64) vectorize.Place {
	return vectorize.Place{Name: name, Lat: lat, Lon: lon, HasPosition: true}
}

// Culture is the country with a code.
func Culture(code string) geo.Country { return geo.Country(code[0])<<8 | geo.Country(code[1]) }

// Examples follow these rules. "Chips" is Fast Food in London and a Cafe
// in Paris. "Corner" is a Bar if it opens at night, and else a Bakery. Sushi is
// mostly unlabelled. Dubai has only cafes.
func Examples(count int) []model.Example {
	random := rand.New(rand.NewPCG(1, 1))
	examples := make([]model.Example, count)
	for i := range examples {
		owner := fmt.Sprintf("%c%c%c ", 'a'+random.IntN(26), 'a'+random.IntN(26), 'a'+random.IntN(26))
		e, inLondon := model.Example{Place: At(owner, 48.85, 2.35)}, random.IntN(2) == 0
		if inLondon {
			e.Place = At(owner, 51.5, -0.12)
		}
		set := func(word, hours string, tags ...string) {
			e.Place.Name, e.Place.Hours, e.Tags = owner+word, hours, tags
		}
		switch kind := random.IntN(8); {
		case i%500 == 0:
			e.Place = At(owner, 35.68, 139.76)
			set("銀行", "", "Bank")
		case kind == 0:
			set("Bank", "", "Bank")
		case kind == 1 && inLondon:
			set("Chips", "", "Fast Food")
		case kind == 1:
			set("Chips", "", "Cafe")
		case kind == 2:
			set("Corner", "20:00-03:00", "Bar")
		case kind == 3:
			set("Corner", "Mo-Sa 06:00-13:00", "Bakery")
		case kind == 4 && random.IntN(5) == 0:
			set("Sushi", "", "Restaurant", "Sushi")
		case kind == 4:
			set("Sushi", "", "Restaurant")
			e.Unlabelled = []string{"cuisine"}
		case kind == 5:
			e.Place = At(owner, 25.2, 55.27)
			set([]string{"", "Coffee"}[random.IntN(2)], "", "Cafe")
		default:
			set("Coffee", "", "Cafe")
		}
		examples[i] = e
	}
	return examples
}

// Must fails the test unless there is a model.
func Must(t testing.TB, get func() (*model.Model, error)) *model.Model {
	t.Helper()
	m, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Score answers the queries.
func Score(t testing.TB, scorer model.Scorer, queries ...model.Query) []model.Answer {
	t.Helper()
	answers := make([]model.Answer, len(queries))
	if err := scorer.Score(queries, answers); err != nil {
		t.Fatal(err)
	}
	return answers
}

// TagsOf returns the tags that reach 0.5, in alphabetical order.
func TagsOf(t testing.TB, m *model.Model, place vectorize.Place) string {
	t.Helper()
	var names []string
	for _, tag := range Score(t, model.NewCPUScorer(m), model.Query{Place: place, Threshold: 0.5, TopK: -1})[0].Tags {
		names = append(names, m.Tags()[tag.Tag])
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}

// Marshal returns a model's file.
func Marshal(t testing.TB, m *model.Model) []byte {
	t.Helper()
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// WithChecksum ends a file.
func WithChecksum(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clip(body), crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// Reloaded returns the model as its file alone gives it.
func Reloaded(t *testing.T, m *model.Model) *model.Model {
	t.Helper()
	return Must(t, func() (*model.Model, error) { return model.Parse(Marshal(t, m)) })
}

// Queries ask about Examples, with several thresholds and limits.
func Queries(count int) []model.Query {
	queries := make([]model.Query, count)
	for i, e := range Examples(count) {
		queries[i] = model.Query{Place: e.Place, Threshold: []float64{0.5, 0.5, 0, 0.01}[i%4], TopK: i%7 - 1}
	}
	return queries
}

// WithTags returns a model that serves only for its vocabulary.
func WithTags(t testing.TB, tags ...string) *model.Model {
	t.Helper()
	body := &arch.Neighbour{Countries: []int32{0}, Unlabelled: []int32{0}, Groups: make([]int32, len(tags))}
	body.Trigrams.End()
	body.Tags.End()
	info := model.Info{Architecture: arch.NeighbourName, Threshold: model.DefaultThreshold}
	return Must(t, func() (*model.Model, error) { return model.New(model.Parts{Info: info, Tags: tags, Body: body}) })
}
