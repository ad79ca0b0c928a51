// Package dataset holds examples with numbers for their tags, for training and evaluating.
package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
)

// Row is an Example that owns its memory, with numbers for names.
type Row struct {
	Place      vectorize.Place
	Tags       []int32     // distinct, and outside the unlabelled groups
	Unlabelled *Unlabelled // nil if it records every group
	Kind       Kind
	Judged     bool // it has rejected or undecided tags, so training adds none
	// Training sets these.
	ClearName     bool // its name has a word that mostly means one kind of place
	Chain         bool // its name has one of its tags all over the world
	Guessed       bool // training guessed or invented some of its tags
	NameStatesTag bool // its name states one of its tags
}

// Kind is what a Row stands for.
type Kind uint8

const (
	// Place is one real place.
	Place Kind = iota
	// Brand is a name that has its tags wherever it is found, or throughout its culture.
	Brand
	// Word is what a kind of place is called.
	Word
)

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

// Reader turns examples into rows, and numbers the tags that it meets.
type Reader struct {
	Tags       *Vocabulary
	tree       *tagtree.Tree
	taxonomy   *model.Taxonomy        // nil while the vocabulary is open
	unlabelled map[string]*Unlabelled // by their groups
	judged     map[string]*Unlabelled // those that verdicts have changed
	count      int
}

// NewReader is for examples whose tags will be a vocabulary. Call CheckGroups once that is known.
func NewReader(tree *tagtree.Tree) *Reader {
	return &Reader{Tags: NewVocabulary(), tree: tree, unlabelled: map[string]*Unlabelled{}, judged: map[string]*Unlabelled{}}
}

// NewReaderFor numbers tags as a model does, and further ones after those.
func NewReaderFor(tags []string, taxonomy *model.Taxonomy) *Reader {
	r := NewReader(taxonomy.Tree())
	r.Tags, r.taxonomy = NewVocabulary(tags...), taxonomy
	return r
}

// Row converts the next example.
func (r *Reader) Row(given *model.Example) (Row, error) {
	r.count++
	unlabelled, err := r.findUnlabelled(given.Unlabelled)
	if err != nil {
		return Row{}, fmt.Errorf("place %d: unlabelled: %w", r.count, err)
	}
	unlabelled = r.withVerdicts(unlabelled, given)
	row := Row{Place: given.Place.Clone(), Unlabelled: unlabelled, Judged: len(given.Rejected)+len(given.Undecided) > 0}
	for _, tag := range given.Tags {
		if !unlabelled.Holds(tag) {
			row.Tags = append(row.Tags, r.Tags.number(tag))
		}
	}
	slices.Sort(row.Tags)
	row.Tags = slices.Compact(row.Tags)
	return row, nil
}

// Each reads a stream.
func (r *Reader) Each(ctx context.Context, stream model.Examples, use func(Row) error) error {
	for given, err := range stream {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		row, err := r.Row(&given)
		if err != nil {
			return err
		}
		if err := use(row); err != nil {
			return err
		}
	}
	return nil
}

// ReadNamed collects the examples that have a name.
func (r *Reader) ReadNamed(ctx context.Context, stream model.Examples) ([]Row, error) {
	var rows []Row
	err := r.Each(ctx, stream, func(row Row) error {
		if !row.Place.Blank() {
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// Examples gives back the rows that r has read.
func (r *Reader) Examples(rows []Row) model.Examples {
	return func(yield func(model.Example, error) bool) {
		for _, row := range rows {
			e := model.Example{Place: row.Place, Unlabelled: row.Unlabelled.Groups()}
			if row.Unlabelled != nil {
				e.Rejected, e.Undecided = row.Unlabelled.rejected, row.Unlabelled.undecided
			}
			for _, tag := range row.Tags {
				e.Tags = append(e.Tags, r.Tags.Names[tag])
			}
			if !yield(e, nil) {
				return
			}
		}
	}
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
