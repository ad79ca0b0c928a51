package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
)

// mostCombinations bounds the masks that training keeps, one for each.
const mostCombinations = 1000

// Unlabelled is the set of tags that a row does not record. Rows with the same set share one. Nil is the empty set.
type Unlabelled struct {
	groups []string // as the tree spells them, in order
	tree   *tagtree.Tree
	// Verdicts add the undecided tags, or all, and take out the rejected ones.
	undecided, rejected []string
	all                 bool
}

// Groups lists the groups that it holds.
func (u *Unlabelled) Groups() []string {
	if u == nil {
		return nil
	}
	return u.groups
}

// Holds reports whether a tag is in the set.
func (u *Unlabelled) Holds(tag string) bool {
	if u == nil || slices.Contains(u.rejected, tag) {
		return false
	}
	return u.all || slices.Contains(u.undecided, tag) || slices.ContainsFunc(u.groups, func(group string) bool { return u.tree.Holds(group, tag) })
}

func (u *Unlabelled) String() string { return strings.Join(u.Groups(), "\x00") }

// CheckGroups fails if a row has left a group unlabelled that holds none of the taxonomy's
// tags. Its tags are then likely spelt another way, and would be taken for absent.
func (r *Reader) CheckGroups(taxonomy *model.Taxonomy) error {
	for _, key := range slices.Sorted(maps.Keys(r.unlabelled)) {
		for _, group := range r.unlabelled[key].groups {
			if _, err := taxonomy.Group(group); err != nil {
				return fmt.Errorf("unlabelled: %w", err)
			}
		}
	}
	return nil
}

func (r *Reader) findUnlabelled(names []string) (*Unlabelled, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if met := r.unlabelled[strings.Join(names, "\x00")]; met != nil {
		return met, nil
	}
	u := &Unlabelled{tree: r.tree}
	for _, name := range names {
		if r.taxonomy != nil {
			if _, err := r.taxonomy.Group(name); err != nil {
				return nil, err
			}
		}
		group, found := r.tree.Group(name)
		if !found {
			return nil, fmt.Errorf("%.60q is not a group of the tag tree; train --tree takes groups of your own", name)
		}
		u.groups = append(u.groups, group)
	}
	slices.Sort(u.groups)
	u.groups = slices.Compact(u.groups)
	if met := r.unlabelled[u.String()]; met != nil {
		return met, nil
	}
	if len(r.unlabelled) == mostCombinations {
		return nil, fmt.Errorf("there are over %d different combinations of groups", mostCombinations)
	}
	r.unlabelled[u.String()] = u
	return u, nil
}

// withVerdicts gives the set for an example, from the set of its unlabelled groups.
func (r *Reader) withVerdicts(groups *Unlabelled, e *model.Example) *Unlabelled {
	all := len(e.Tags) == 0 && len(e.Rejected) > 0
	if !all && len(e.Undecided) == 0 && !slices.ContainsFunc(e.Rejected, groups.Holds) {
		return groups
	}
	own := e.Clone()
	slices.Sort(own.Undecided)
	slices.Sort(own.Rejected)
	key := fmt.Sprintf("%q %q %q %t", groups.Groups(), own.Undecided, own.Rejected, all)
	if r.judged[key] == nil {
		r.judged[key] = &Unlabelled{groups: groups.Groups(), tree: r.tree, undecided: own.Undecided, rejected: own.Rejected, all: all}
	}
	return r.judged[key]
}
