package model

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/vectorize"
)

// example is an Example that owns its memory, with numbers for names.
type example struct {
	place      vectorize.Place
	tags       []int32 // distinct, and outside the unlabelled groups
	source     int32
	unlabelled groupSet
	chain      bool // see markChains
}

// vocabulary numbers strings in the order in which it meets them.
type vocabulary struct {
	names   []string
	numbers map[string]int32
}

func newVocabulary(names ...string) *vocabulary {
	v := &vocabulary{numbers: map[string]int32{}}
	for _, name := range names {
		v.number(name)
	}
	return v
}

func (v *vocabulary) number(name string) int32 {
	number, ok := v.numbers[name]
	if !ok {
		name, number = strings.Clone(name), int32(len(v.names))
		v.names, v.numbers[name] = append(v.names, name), number
	}
	return number
}

// eachExample reads a stream, adding its tags and sources to the vocabularies.
func eachExample(ctx context.Context, stream Examples, tags, sources *vocabulary, use func(example) error) error {
	groups := builtInGroups()
	count := 0
	for given, err := range stream {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		count++
		e := example{place: given.Place.Clone(), source: sources.number(given.Source)}
		if e.unlabelled, err = groups.parse(given.Unlabelled); err != nil {
			return fmt.Errorf("place %d: %w", count, err)
		}
		for _, tag := range given.Tags {
			if groups.byTag[tag]&e.unlabelled == 0 {
				e.tags = append(e.tags, tags.number(tag))
			}
		}
		slices.Sort(e.tags)
		e.tags = slices.Compact(e.tags)
		if err := use(e); err != nil {
			return err
		}
	}
	return nil
}

// readNamed collects the examples that have a name.
func readNamed(ctx context.Context, stream Examples, tags, sources *vocabulary) ([]example, error) {
	var examples []example
	err := eachExample(ctx, stream, tags, sources, func(e example) error {
		if !e.place.Blank() {
			examples = append(examples, e)
		}
		return nil
	})
	return examples, err
}

// sortTags renumbers the tags that the examples have, in byte order, and returns them.
func sortTags(examples []example, tags *vocabulary) []string {
	used := make([]bool, len(tags.names))
	var names []string
	for i := range examples {
		for _, tag := range examples[i].tags {
			if !used[tag] {
				used[tag], names = true, append(names, tags.names[tag])
			}
		}
	}
	slices.Sort(names)
	sorted := newVocabulary(names...)
	for i := range examples {
		for k, tag := range examples[i].tags {
			examples[i].tags[k] = sorted.number(tags.names[tag])
		}
	}
	return names
}
