// Package tagtree holds a hierarchy of tags, and says how two tags are related in it.
package tagtree

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// mostAncestors is far above any real taxonomy, and keeps memory in step with the file.
const mostAncestors = 100

// Tree is a hierarchy in which a tag may have several parents. Letter case and
// Unicode form do not tell tags apart. A group is a node with something below it,
// and may be a tag itself. A Tree is safe for concurrent use.
type Tree struct {
	spellings map[string]string // by key
	keys      map[string]string // by spelling, which saves folding it
	groups    map[string]bool   // by key
	// above has, by key, the steps up to each of its ancestors, and 0 for itself.
	above map[string]map[string]int
}

func keyOf(tag string) string { return cases.Fold().String(norm.NFKC.String(tag)) }

// New builds a tree from each tag's parents. A parent needs no entry of its own, and a blank one is none.
func New(given map[string][]string) (*Tree, error) {
	t := &Tree{spellings: map[string]string{}, above: map[string]map[string]int{}, keys: map[string]string{}, groups: map[string]bool{}}
	parents := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		tag := keyOf(name)
		t.spellings[tag] = cmp.Or(t.spellings[tag], name)
		for _, parentName := range given[name] {
			// Taxonomies give some categories the name of their parent. As tags, the two are one.
			own, parent := parents[tag], keyOf(parentName)
			if parent != "" && parent != tag && len(own) <= mostAncestors && !slices.Contains(own, parent) {
				parents[tag], t.spellings[parent] = append(own, parent), cmp.Or(t.spellings[parent], parentName)
				t.groups[parent] = true
			}
		}
	}
	for _, tag := range slices.Sorted(maps.Keys(t.spellings)) {
		steps := map[string]int{tag: 0}
		for queue := []string{tag}; len(queue) > 0; queue = queue[1:] {
			for _, parent := range parents[queue[0]] {
				if parent == tag {
					return nil, fmt.Errorf("tag %.60q is its own ancestor", t.spellings[tag])
				}
				if _, met := steps[parent]; !met {
					steps[parent], queue = steps[queue[0]]+1, append(queue, parent)
				}
			}
			if len(steps) > 1+mostAncestors {
				return nil, fmt.Errorf("tag %.60q has over %d ancestors", t.spellings[tag], mostAncestors)
			}
		}
		t.above[tag], t.keys[t.spellings[tag]] = steps, tag
	}
	return t, nil
}

func (t *Tree) key(name string) string {
	if key, found := t.keys[name]; found {
		return key
	}
	return keyOf(name)
}

// AllParents returns what New would need to build the tree again.
func (t *Tree) AllParents() map[string][]string {
	all := map[string][]string{}
	for name := range t.keys {
		all[name] = t.Parents(name)
	}
	return all
}

// Parents returns the groups just above a tag or a group, in byte order. Most have one.
func (t *Tree) Parents(name string) []string {
	parents := []string{}
	for key, steps := range t.above[t.key(name)] {
		if steps == 1 {
			parents = append(parents, t.spellings[key])
		}
	}
	slices.Sort(parents)
	return parents
}

// Group returns the tree's spelling of a group, which may be given with spaces around it.
func (t *Tree) Group(name string) (spelling string, found bool) {
	key := t.key(strings.TrimSpace(name))
	return t.spellings[key], t.groups[key]
}

// Holds reports whether tag is the group itself or lies below it.
func (t *Tree) Holds(group, tag string) bool {
	_, held := t.above[t.key(tag)][t.key(group)]
	return held
}

// Has reports whether the tag is in the tree.
func (t *Tree) Has(tag string) bool { return t.above[t.key(tag)] != nil }

// IsAncestor reports whether ancestor lies above tag, at any height.
func (t *Tree) IsAncestor(ancestor, tag string) bool { return t.above[t.key(tag)][t.key(ancestor)] > 0 }

// Ancestors returns the tags above a tag, nearest first.
func (t *Tree) Ancestors(tag string) []string {
	steps := t.above[t.key(tag)]
	var ancestors []string
	for _, key := range slices.SortedFunc(maps.Keys(steps), func(a, b string) int {
		return cmp.Or(cmp.Compare(steps[a], steps[b]), cmp.Compare(a, b))
	}) {
		if steps[key] > 0 {
			ancestors = append(ancestors, t.spellings[key])
		}
	}
	return ancestors
}

// Distance counts the steps from a up to a shared ancestor and down to b. The
// top-level tags count as siblings. ok is false if the tree lacks either tag.
func (t *Tree) Distance(a, b string) (steps int, ok bool) {
	a, b = t.key(a), t.key(b)
	if t.above[a] == nil || t.above[b] == nil {
		return 0, false
	}
	steps = t.depth(a) + t.depth(b)
	for ancestor, up := range t.above[a] {
		if down, shared := t.above[b][ancestor]; shared {
			steps = min(steps, up+down)
		}
	}
	return steps, true
}

// depth is 1 for a top-level tag.
func (t *Tree) depth(key string) int {
	depth := 1 + mostAncestors
	for ancestor, steps := range t.above[key] {
		if len(t.above[ancestor]) == 1 {
			depth = min(depth, 1+steps)
		}
	}
	return depth
}
