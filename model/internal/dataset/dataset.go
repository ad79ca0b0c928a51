// Package dataset holds examples with numbers for their tags, for training and evaluating.
package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Row is an Example that owns its memory, with numbers for names.
type Row struct {
	Place      vectorize.Place
	Tags       []int32 // distinct, and outside the unlabelled groups
	Source     int32
	Unlabelled model.GroupSet
	Chain      bool // its name has one of its tags all over the world; training finds that out
}

// Vocabulary numbers strings in the order in which it meets them.
type Vocabulary struct {
	Names   []string
	numbers map[string]int32
}

// NewVocabulary starts with the given names.
func NewVocabulary(names ...string) *Vocabulary {
	v := &Vocabulary{numbers: map[string]int32{}}
	for _, name := range names {
		v.number(name)
	}
	return v
}

func (v *Vocabulary) number(name string) int32 {
	number, ok := v.numbers[name]
	if !ok {
		name, number = strings.Clone(name), int32(len(v.Names))
		v.Names, v.numbers[name] = append(v.Names, name), number
	}
	return number
}

// Each reads a stream, adding its tags and sources to the vocabularies.
func Each(ctx context.Context, stream model.Examples, tags, sources *Vocabulary, use func(Row) error) error {
	count := 0
	for given, err := range stream {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		count++
		e := Row{Place: given.Place.Clone(), Source: sources.number(given.Source)}
		if e.Unlabelled, err = given.UnlabelledGroups(); err != nil {
			return fmt.Errorf("place %d: %w", count, err)
		}
		for k, groups := range model.GroupsOf(given.Tags) {
			if groups&e.Unlabelled == 0 {
				e.Tags = append(e.Tags, tags.number(given.Tags[k]))
			}
		}
		slices.Sort(e.Tags)
		e.Tags = slices.Compact(e.Tags)
		if err := use(e); err != nil {
			return err
		}
	}
	return nil
}

// ReadNamed collects the examples that have a name.
func ReadNamed(ctx context.Context, stream model.Examples, tags, sources *Vocabulary) ([]Row, error) {
	var examples []Row
	err := Each(ctx, stream, tags, sources, func(e Row) error {
		if !e.Place.Blank() {
			examples = append(examples, e)
		}
		return nil
	})
	return examples, err
}

// SortTags renumbers the tags that the examples have, in byte order, and returns them.
func SortTags(examples []Row, tags *Vocabulary) []string {
	used := make([]bool, len(tags.Names))
	var names []string
	for i := range examples {
		for _, tag := range examples[i].Tags {
			if !used[tag] {
				used[tag], names = true, append(names, tags.Names[tag])
			}
		}
	}
	slices.Sort(names)
	sorted := NewVocabulary(names...)
	for i := range examples {
		for k, tag := range examples[i].Tags {
			examples[i].Tags[k] = sorted.number(tags.Names[tag])
		}
	}
	return names
}
