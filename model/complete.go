package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/quant"
)

// negligibleScore is the least that counts toward a group's score.
const negligibleScore = 1e-4

// refinement is a query whose answer is more than the ranking of the place alone.
type refinement struct {
	query int
	group []int32 // its tags; nil stands for all
}

func (r refinement) wants(tag int32) bool { return r.group == nil || has(r.group, tag) }

func has(sorted []int32, number int32) bool {
	_, found := slices.BinarySearch(sorted, number)
	return found
}

// owner says whose answer a place of the second batch belongs to.
type owner struct {
	query int
	first bool // of that query's known tags
}

// addRefinement notes query i, and returns the lowest score that it needs from the back end.
func (s *scorer) addRefinement(w *workspace, i int, query *Query) (lowest float64, err error) {
	r, lowest := refinement{query: i}, query.Threshold
	switch {
	case query.Kind == Conflicts:
		lowest = 0
	case query.Group != "":
		r.group, err = s.model.taxonomy.Group(query.Group)
		if !(lowest < negligibleScore) {
			lowest = negligibleScore
		}
	}
	w.refinements = append(w.refinements, r)
	w.known.Items = s.model.appendKnown(w.known.Items, query.Known)
	w.known.End()
	return lowest, err
}

// refine turns the rankings of the places alone into the answers. The package's documentation has the rules.
func (s *scorer) refine(w *workspace, queries []Query, answers []Answer) error {
	w.again.Reset()
	w.owners = w.owners[:0]
	for k, r := range w.refinements {
		query, answer, known := &queries[r.query], &answers[r.query], w.known.At(k)
		if query.Kind == Conflicts || len(known) == 0 || !s.model.ReadsKnown() {
			continue
		}
		answer.OwnGuess = r.ownGuess(answer.Tags, known)
		for n, number := range known {
			if err := s.scoreGiven(w, owner{r.query, n == 0}, number, answers); err != nil {
				return err
			}
		}
	}
	if err := s.keepLowest(w, answers); err != nil {
		return err
	}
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

// ownGuess finds the thresholds at which the answer for the place alone is just its known tags.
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

// scoreGiven adds a place to the second batch with one known tag, and runs that batch if it is full.
func (s *scorer) scoreGiven(w *workspace, o owner, known int32, answers []Answer) error {
	from, to := &w.batch, &w.again
	to.Name.Items = append(to.Name.Items, from.Name.At(o.query)...)
	to.Name.End()
	to.Context.Items = append(append(to.Context.Items, from.Context.At(o.query)...), s.model.knownEncoder().KnownRow(known))
	to.Context.End()
	to.Floors, to.Limits = append(to.Floors, from.Floors[o.query]), append(to.Limits, from.Limits[o.query])
	w.owners = append(w.owners, o)
	if to.Len() < s.BatchSize() {
		return nil
	}
	return s.keepLowest(w, answers)
}

// keepLowest runs and empties the second batch. Each tag of an answer keeps the lowest score that any known tag gives it.
func (s *scorer) keepLowest(w *workspace, answers []Answer) error {
	if w.again.Len() == 0 {
		return nil
	}
	if err := s.run(&w.again); err != nil {
		return err
	}
	for i, o := range w.owners {
		answer, winners := &answers[o.query], w.again.Winners.At(i)
		if o.first {
			answer.Tags = s.appendScores(answer.Tags[:0], winners)
			continue
		}
		for _, winner := range winners {
			w.byTag[winner.Tag] = s.scores.score(winner.Logit)
		}
		for k, tag := range answer.Tags {
			answer.Tags[k].Score = min(tag.Score, w.byTag[tag.Tag])
		}
		for _, winner := range winners {
			w.byTag[winner.Tag] = 0
		}
		answer.Tags = slices.DeleteFunc(answer.Tags, func(tag ScoredTag) bool { return tag.Score == 0 })
		slices.SortFunc(answer.Tags, func(a, b ScoredTag) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Tag, b.Tag)) })
	}
	w.again.Reset()
	w.owners = w.owners[:0]
	return nil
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

// groupScore takes the ranking of the group's tags.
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
