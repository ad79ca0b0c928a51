package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/tagtree"
)

// ErrUnknownGroup is the error for a name that is no group, or one that holds none of a model's tags.
var ErrUnknownGroup = errors.New("the model has no such group of tags")

// Taxonomy is a vocabulary in its tree. It numbers the tags from 0, and then the
// groups that hold any of them and are no tags themselves. It is safe for concurrent use.
type Taxonomy struct {
	tree    *tagtree.Tree
	numbers map[string]int32
	folded  map[string]int32 // the same, by fold
	tags    int
	groups  map[string][]int32 // the tags of each, in order
	members map[string][]bool  // the same, by tag
	above   [][]int32          // by tag, the groups that are no tags
}

// NewTaxonomy takes the tags in byte order.
func NewTaxonomy(tags []string, tree *tagtree.Tree) *Taxonomy {
	x := &Taxonomy{tree: tree, numbers: map[string]int32{}, tags: len(tags), groups: map[string][]int32{}, above: make([][]int32, len(tags))}
	for number, tag := range tags {
		x.numbers[tag] = int32(number)
	}
	for number, tag := range tags {
		if own, isGroup := tree.Group(tag); isGroup {
			x.groups[own] = append(x.groups[own], int32(number))
		}
		for _, group := range tree.Ancestors(tag) {
			x.groups[group] = append(x.groups[group], int32(number))
			if _, numbered := x.numbers[group]; !numbered {
				x.numbers[group] = int32(len(x.numbers))
			}
			if int(x.numbers[group]) >= len(tags) {
				x.above[number] = append(x.above[number], x.numbers[group])
			}
		}
	}
	x.members = make(map[string][]bool, len(x.groups))
	for group, numbers := range x.groups {
		x.members[group] = make([]bool, len(tags))
		for _, number := range numbers {
			x.members[group][number] = true
		}
	}
	x.folded = make(map[string]int32, len(x.numbers))
	for name, number := range x.numbers {
		if other, taken := x.folded[fold(name)]; !taken || number < other {
			x.folded[fold(name)] = number
		}
	}
	return x
}

func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Tree returns the hierarchy, which may be empty, and may have tags that the vocabulary lacks.
func (x *Taxonomy) Tree() *tagtree.Tree { return x.tree }

// Numbers returns the number of each tag and group, by name. The caller must not change it.
func (x *Taxonomy) Numbers() map[string]int32 { return x.numbers }

// Above returns the numbers of the groups above a tag that are no tags themselves.
func (x *Taxonomy) Above(tag int32) []int32 { return x.above[tag] }

// Groups lists those that hold any of the tags, in byte order. A group may be a tag too.
func (x *Taxonomy) Groups() []string { return slices.Sorted(maps.Keys(x.groups)) }

// Group returns the numbers of the tags in a group, at any depth, in order. Letter case
// does not matter in its name. The error wraps ErrUnknownGroup.
func (x *Taxonomy) Group(name string) ([]int32, error) {
	const mostListed = 12
	spelling, inTree := x.tree.Group(name)
	tags := x.groups[spelling]
	switch {
	case len(tags) > 0:
		return tags, nil
	case inTree:
		return nil, fmt.Errorf("%w: %.60q holds none of its tags; train --tree gives it groups of your own", ErrUnknownGroup, name)
	case len(x.groups) == 0:
		return nil, fmt.Errorf("%w: %.60q; it has no groups, which train --tree gives it", ErrUnknownGroup, name)
	case len(x.groups) > mostListed:
		return nil, fmt.Errorf("%w: %.60q; it has %s and %d more", ErrUnknownGroup, name, strings.Join(x.Groups()[:mostListed], ", "), len(x.groups)-mostListed)
	}
	return nil, fmt.Errorf("%w: %.60q; it has %s", ErrUnknownGroup, name, strings.Join(x.Groups(), ", "))
}

// KnownNumber gives the number of the tag or group that a known tag stands for. A model that reads
// known tags overlooks letter case and surrounding spaces, so that it adds no "Sushi" beside "sushi".
func (m *Model) KnownNumber(name string) (int32, bool) {
	number, found := m.taxonomy.numbers[name]
	if !found && m.ReadsKnown() {
		number, found = m.taxonomy.folded[fold(name)]
	}
	return number, found
}

// appendKnown adds the numbers of those names that have one, in order and without repeats.
func (m *Model) appendKnown(numbers []int32, names []string) []int32 {
	start := len(numbers)
	for _, name := range names {
		if number, found := m.KnownNumber(name); found {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers[start:])
	return numbers[:start+len(slices.Compact(numbers[start:]))]
}

// DefaultTree returns the starter's tree if it has all the tags, and else nil: its
// groups would leave out some of the tags that belong in them.
func DefaultTree(tags []string) *tagtree.Tree {
	if slices.ContainsFunc(tags, func(tag string) bool { return !StarterTree().Has(tag) }) {
		return nil
	}
	return StarterTree()
}

// OwnTree returns the tree that the model was trained with, or nil if it has the starter's or none.
func (m *Model) OwnTree() *tagtree.Tree {
	if m.parts.Tree == nil || maps.EqualFunc(m.parts.Tree.AllParents(), StarterTree().AllParents(), slices.Equal) {
		return nil
	}
	return m.parts.Tree
}
