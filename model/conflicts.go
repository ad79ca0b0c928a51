package model

import (
	"cmp"
	"slices"
)

// A known tag is in conflict if two things hold. Its score is belowUsual times lower than for a place without a
// name, so a tag is not doubted just for being rare. And another tag scores belowOther times higher.
const belowUsual, belowOther = 30, 100

// findConflicts replaces an answer's ranking, which is for the place alone and has every known tag, with its conflicts.
func (s *scorer) findConflicts(answer *Answer, known []int32, threshold float64) error {
	ranking := answer.Tags
	answer.Tags = ranking[:0]
	if s.model.Network() == nil { // its scores are all or nothing
		return nil
	}
	usual, err := s.usualScores()
	if err != nil {
		return err
	}
	names, tree := s.model.Tags(), s.model.taxonomy.tree
	for _, tag := range ranking {
		if !has(known, tag.Tag) || belowUsual*tag.Score > usual[tag.Tag] {
			continue
		}
		for _, other := range reaching(ranking, max(threshold, belowOther*float64(tag.Score))) {
			if !has(known, other.Tag) && !tree.Holds(names[tag.Tag], names[other.Tag]) && !tree.Holds(names[other.Tag], names[tag.Tag]) {
				answer.Conflicts = append(answer.Conflicts, Conflict{Known: tag, Instead: other})
				break
			}
		}
	}
	slices.SortFunc(answer.Conflicts, func(a, b Conflict) int { return cmp.Compare(a.Known.Tag, b.Known.Tag) })
	return nil
}

// usualScores returns each tag's score for a place of which nothing is known.
func (s *scorer) usualScores() ([]float32, error) {
	if usual := s.usual.Load(); usual != nil {
		return *usual, nil
	}
	answers, usual := make([]Answer, 1), make([]float32, s.tags)
	if err := s.scoreBatch([]Query{{TopK: -1}}, answers); err != nil {
		return nil, err
	}
	for _, tag := range answers[0].Tags {
		usual[tag.Tag] = tag.Score
	}
	s.usual.Store(&usual)
	return usual, nil
}
