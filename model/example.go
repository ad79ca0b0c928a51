package model

import (
	_ "embed" // for the tag groups
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pgtags/pgtags/vectorize"
)

// Example is a place with its true tags.
type Example struct {
	Place vectorize.Place
	Tags  []string
	// Unlabelled names groups of tags, such as "Cuisine", that were not recorded
	// for this place. They count neither as present nor as absent.
	Unlabelled []string
	// Source optionally says where the example came from. Training makes up
	// for the kinds of place that a source left out.
	Source string
}

// Examples is a stream that is read once, up to its first error. Its consumers
// copy what they keep, so it may reuse its buffers.
type Examples = iter.Seq2[Example, error]

// osmTags has the columns osm, tag and group.
//
//go:embed osm-tags.csv
var osmTags string

// GroupSet has one bit for each group of tags.
type GroupSet uint16

type tagGroups struct {
	byName, byTag map[string]GroupSet
}

var builtInGroups = sync.OnceValue(func() tagGroups {
	groups := tagGroups{byName: map[string]GroupSet{}, byTag: map[string]GroupSet{}}
	for _, record := range osmRecords() {
		tag, group := record[1], record[2]
		if groups.byName[group] == 0 {
			groups.byName[group] = 1 << len(groups.byName)
		}
		groups.byTag[tag] |= groups.byName[group]
	}
	return groups
})

// parse finds the groups with these names, in any letter case.
func (g tagGroups) parse(names []string) (GroupSet, error) {
	var set GroupSet
	for _, name := range names {
		group := g.byName[name]
		if group == 0 {
			group = g.findLoosely(name)
		}
		if group == 0 {
			return 0, fmt.Errorf("unlabelled: %.60q is not a group of tags; the groups are %s",
				name, strings.Join(slices.Sorted(maps.Keys(g.byName)), ", "))
		}
		set |= group
	}
	return set, nil
}

func (g tagGroups) findLoosely(name string) GroupSet {
	for known, group := range g.byName {
		if strings.EqualFold(known, strings.TrimSpace(name)) {
			return group
		}
	}
	return 0
}

// GroupsOf returns the groups of each tag.
func GroupsOf(tags []string) []GroupSet {
	sets := make([]GroupSet, len(tags))
	for i, tag := range tags {
		sets[i] = builtInGroups().byTag[tag]
	}
	return sets
}

// UnlabelledGroups fails if e names an unknown group.
func (e *Example) UnlabelledGroups() (GroupSet, error) { return builtInGroups().parse(e.Unlabelled) }

// Recorded returns a test of whether e would have a tag if it were true: whether
// the tag is outside e's unlabelled groups. It fails if e names an unknown group.
func (e *Example) Recorded() (func(tag string) bool, error) {
	groups := builtInGroups()
	unlabelled, err := groups.parse(e.Unlabelled)
	return func(tag string) bool { return groups.byTag[tag]&unlabelled == 0 }, err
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
	return Example{Place: e.Place.Clone(), Tags: cloneAll(e.Tags), Unlabelled: cloneAll(e.Unlabelled), Source: strings.Clone(e.Source)}
}
