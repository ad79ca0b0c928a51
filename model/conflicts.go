package model

import (
	"cmp"
	"slices"
)

// conflictRatio is how many times likelier than a known tag another must be, to contradict it.
const conflictRatio = 200

// appendConflicts takes the ranking of all tags for the place alone.
func (s *scorer) appendConflicts(conflicts []Conflict, ranking []ScoredTag, known []int32, threshold float64) []Conflict {
	names, tree := s.model.Tags(), s.model.taxonomy.tree
	suggested := reaching(ranking, threshold)
	for _, tag := range ranking {
		if !has(known, tag.Tag) {
			continue
		}
		for _, other := range suggested {
			if other.Score < conflictRatio*tag.Score || has(known, other.Tag) {
				break
			}
			if !tree.Holds(names[tag.Tag], names[other.Tag]) && !tree.Holds(names[other.Tag], names[tag.Tag]) {
				conflicts = append(conflicts, Conflict{Known: tag, Instead: other})
				break
			}
		}
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int { return cmp.Compare(a.Known.Tag, b.Known.Tag) })
	return conflicts
}
