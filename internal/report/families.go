package report

import (
	"gonum.org/v1/gonum/floats"

	"github.com/pgtags/pgtags/model/tagtree"
)

// families is as many as the page has colours.
const families = 8

// familiesOf returns each tag's root, or a blank if the tree lacks it.
func familiesOf(tags []string, centres [][]float64, tree *tagtree.Tree) []string {
	if tree == nil {
		return groupAlike(tags, centres)
	}
	roots := make([]string, len(tags))
	for i, tag := range tags {
		if tree.Has(tag) {
			roots[i] = pathTo(tag, tree)[0]
		}
	}
	return roots
}

// groupAlike stands in for the roots of a tree. It groups the tags by k-means on their
// standardized centres, and names each group after its first, and so commonest, tag.
func groupAlike(tags []string, centres [][]float64) []string {
	const rounds = 20
	means := distinctCentres(centres)
	memberships, likeness := make([]int, len(tags)), make([]float64, len(means))
	for range rounds {
		members := make([][][]float64, len(means))
		for i, centre := range centres {
			for family, mean := range means {
				likeness[family] = -floats.Distance(centre, mean, 2)
			}
			memberships[i] = floats.MaxIdx(likeness)
			members[memberships[i]] = append(members[memberships[i]], centre)
		}
		for family := range means {
			if len(members[family]) > 0 {
				means[family] = meanOf(members[family])
			}
		}
	}
	names, byFamily := make([]string, len(tags)), map[int]string{}
	for i, family := range memberships {
		if byFamily[family] == "" {
			byFamily[family] = "Like " + tags[i]
		}
		names[i] = byFamily[family]
	}
	return names
}

// distinctCentres starts from the first, and then takes the one farthest from those taken.
func distinctCentres(centres [][]float64) [][]float64 {
	taken, gaps := [][]float64{centres[0]}, make([]float64, len(centres))
	for len(taken) < min(families, len(centres)) {
		for i, centre := range centres {
			if gap := floats.Distance(centre, taken[len(taken)-1], 2); len(taken) == 1 || gap < gaps[i] {
				gaps[i] = gap
			}
		}
		taken = append(taken, centres[floats.MaxIdx(gaps)])
	}
	return taken
}
