package model

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/vectorize"
)

// Example is a place with its true tags.
type Example struct {
	Place vectorize.Place
	Tags  []string
	// Unlabelled names groups of the tag tree, such as "Cuisine", that were not recorded
	// for this place. They count neither as present nor as absent.
	Unlabelled []string
	// Rejected tags are absent, even in an unlabelled group. If the example has no Tags, nothing else is known of it.
	Rejected []string
	// Undecided tags await a verdict. They count neither as present nor as absent.
	Undecided []string
}

// Examples is a stream that is read once, up to its first error. Its consumers
// copy what they keep, so it may reuse its buffers.
type Examples = iter.Seq2[Example, error]

// Recorded returns a test of whether e would have a tag if it were true: whether
// the tag is outside e's unlabelled groups. It takes Model.ForUnlabelled, and fails if that lacks one of them.
func (e *Example) Recorded(groups *Taxonomy) (func(tag string) bool, error) {
	for _, name := range e.Unlabelled {
		if _, err := groups.Group(name); err != nil {
			return nil, fmt.Errorf("unlabelled: %w", err)
		}
	}
	return func(tag string) bool {
		return !slices.ContainsFunc(e.Unlabelled, func(group string) bool { return groups.Tree().Holds(strings.TrimSpace(group), tag) })
	}, nil
}

// Clone returns a copy that shares no memory with the stream that e came from.
func (e *Example) Clone() Example {
	cloneAll := func(texts []string) []string {
		texts = slices.Clone(texts)
		for i, text := range texts {
			texts[i] = strings.Clone(text)
		}
		return texts
	}
	return Example{
		Place: e.Place.Clone(), Tags: cloneAll(e.Tags), Unlabelled: cloneAll(e.Unlabelled),
		Rejected: cloneAll(e.Rejected), Undecided: cloneAll(e.Undecided),
	}
}
