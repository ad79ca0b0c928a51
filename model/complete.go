package model

import (
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/quant"
)

// negligibleScore is the least that counts toward a group's score.
const negligibleScore = 1e-4

// A refinement marks a query with known tags, a group or the Kind Conflicts. Its ranking needs further work to
// become its answer.
type refinement struct {
	query int
	group []bool // says which tags it holds; nil stands for all
}

func (r refinement) wants(tag int32) bool { return r.group == nil || r.group[tag] }

func has(sorted []int32, number int32) bool {
	_, found := slices.BinarySearch(sorted, number)
	return found
}

// addRefinement notes query i, and returns the lowest score and the tags that it needs from the back end.
func (s *scorer) addRefinement(w *workspace, i int, query *Query) (lowest float64, focus quant.Focus, err error) {
	w.known.Items = s.model.appendKnown(w.known.Items, query.Known)
	w.known.End()
	r, lowest := refinement{query: i}, query.Threshold
	switch known := w.known.At(len(w.refinements)); {
	case query.Kind == Conflicts && len(known) > 0:
		floor, _ := s.scores.floor(query.Threshold)
		lowest, focus = 0, quant.Focus{Tags: known, OthersFloor: floor}
	case query.Kind != Conflicts && query.Group != "":
		x := s.model.taxonomy
		spelling, _ := x.tree.Group(query.Group)
		r.group, focus.OthersFloor = x.members[spelling], math.MaxInt32
		focus.Tags, err = x.Group(query.Group)
		if query.TopK == 0 || !(lowest < negligibleScore) {
			lowest = negligibleScore
		}
	}
	w.refinements = append(w.refinements, r)
	return lowest, focus, err
}

// refine turns the rankings into the answers. The package's documentation has the rules.
func (s *scorer) refine(w *workspace, queries []Query, answers []Answer) error {
	for k, r := range w.refinements {
		query, answer, known := &queries[r.query], &answers[r.query], w.known.At(k)
		if query.Kind != Conflicts {
			s.selectAdditions(r, query, known, answer)
		} else if err := s.findConflicts(answer, known, query.Threshold); err != nil {
			return err
		}
	}
	return nil
}

// ownGuess takes the ranking for the place with nothing known, and finds the thresholds at which that gives
// exactly the known tags.
func (r refinement) ownGuess(ranking []ScoredTag, known []int32) Thresholds {
	var t Thresholds
	met := 0
	for _, tag := range ranking {
		if !r.wants(tag.Tag) {
			continue
		}
		if !has(known, tag.Tag) {
			t.Above = tag.Score
			break
		}
		t.UpTo, met = tag.Score, met+1
	}
	if met < len(known) {
		return Thresholds{}
	}
	return t
}

// selectAdditions applies the group, the threshold and the limit, and leaves out the known tags.
func (s *scorer) selectAdditions(r refinement, query *Query, known []int32, answer *Answer) {
	if r.group != nil {
		answer.Tags = slices.DeleteFunc(answer.Tags, func(tag ScoredTag) bool { return !r.wants(tag.Tag) })
		answer.GroupScore = s.groupScore(query, answer.Tags)
	}
	isKnown := func(tag ScoredTag) bool { return has(known, tag.Tag) }
	tags, limit := reaching(answer.Tags, query.Threshold), query.TopK
	if limit < 0 {
		limit = math.MaxInt
	}
	if s.model.ReadsKnown() {
		tags = slices.DeleteFunc(tags, isKnown)
		for _, number := range known {
			if int(number) < s.tags && r.wants(number) {
				limit = max(limit-1, 0)
			}
		}
	}
	answer.Tags = slices.DeleteFunc(tags[:min(len(tags), limit)], isKnown)
	if query.Kind == Additions {
		answer.Tags, answer.OwnGuess = answer.Tags[:len(answer.At(query.Threshold))], Thresholds{}
	}
}

// groupScore is the chance of any tag of the query's group. ranking has only that group's tags.
func (s *scorer) groupScore(query *Query, ranking []ScoredTag) float32 {
	tree := s.model.taxonomy.tree
	group, _ := tree.Group(query.Group)
	if slices.ContainsFunc(query.Known, func(tag string) bool { return tree.Holds(group, tag) }) {
		return 1
	}
	// Most tags of a group exclude each other, so their chances add up.
	var sum float32
	for _, tag := range reaching(ranking, negligibleScore) {
		sum += tag.Score
	}
	return min(sum, s.scores.score(quant.MaxLogit))
}
