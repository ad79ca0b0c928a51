package model

import (
	"cmp"
	"slices"

	"github.com/pgtags/pgtags/model/quant"
)

// A pass scores a query's place with one known tag or none.
type pass struct {
	query      int
	use        use
	refinement int // for findOwnGuess
}

// use is what becomes of a pass's ranking.
type use uint8

const (
	replaceAnswer use = iota
	keepLowest        // each tag keeps the lowest score that any known tag gives it
	findOwnGuess
)

const noKnownTag = -1

// rankWithKnown gives each answer its ranking, by the known tags if the query has any to read.
func (s *scorer) rankWithKnown(w *workspace, queries []Query, answers []Answer) error {
	w.passBatch.Reset()
	w.passes = w.passes[:0]
	reads := func(k int) bool { return queries[w.refinements[k].query].Kind != Conflicts && len(w.known.At(k)) > 0 }
	k := 0
	for i := range queries {
		known := []int32{noKnownTag}
		if k < len(w.refinements) && w.refinements[k].query == i {
			if reads(k) {
				known = w.known.At(k)
			}
			k++
		}
		use := replaceAnswer
		for _, number := range known {
			if err := s.addPass(w, pass{query: i, use: use}, number, answers); err != nil {
				return err
			}
			use = keepLowest
		}
	}
	if err := s.runPasses(w, answers); err != nil {
		return err
	}
	// Most places gain nothing, and then it does not matter whether their tags are the model's own guess.
	for k, r := range w.refinements {
		isNew := func(tag ScoredTag) bool { return !has(w.known.At(k), tag.Tag) }
		if reads(k) && (queries[r.query].Kind != Additions || slices.ContainsFunc(answers[r.query].Tags, isNew)) {
			if err := s.addPass(w, pass{r.query, findOwnGuess, k}, noKnownTag, answers); err != nil {
				return err
			}
		}
	}
	return s.runPasses(w, answers)
}

// addPass runs the passes when they fill a batch.
func (s *scorer) addPass(w *workspace, p pass, known int32, answers []Answer) error {
	from, to := &w.batch, &w.passBatch
	to.Name.Items = append(to.Name.Items, from.Name.At(p.query)...)
	to.Name.End()
	to.Context.Items = append(to.Context.Items, from.Context.At(p.query)...)
	if known != noKnownTag {
		to.Context.Items = append(to.Context.Items, s.model.knownEncoder().KnownRow(known))
	}
	to.Context.End()
	to.Floors, to.Limits = append(to.Floors, from.Floors[p.query]), append(to.Limits, from.Limits[p.query])
	to.Focuses = append(to.Focuses, from.Focuses[p.query])
	w.passes = append(w.passes, p)
	if to.Len() < s.BatchSize() {
		return nil
	}
	return s.runPasses(w, answers)
}

func (s *scorer) runPasses(w *workspace, answers []Answer) error {
	if w.passBatch.Len() == 0 {
		return nil
	}
	if err := s.run(&w.passBatch); err != nil {
		return err
	}
	for i, p := range w.passes {
		answer, winners := &answers[p.query], w.passBatch.Winners.At(i)
		switch p.use {
		case replaceAnswer:
			answer.Tags = s.appendScores(answer.Tags[:0], winners)
		case keepLowest:
			answer.Tags = s.lowerScores(w, answer.Tags, winners)
		case findOwnGuess:
			w.alone = s.appendScores(w.alone[:0], winners)
			answer.OwnGuess = w.refinements[p.refinement].ownGuess(w.alone, w.known.At(p.refinement))
		}
	}
	w.passBatch.Reset()
	w.passes = w.passes[:0]
	return nil
}

// lowerScores gives each tag the lower of its two scores, and ranks those that are in both lists.
func (s *scorer) lowerScores(w *workspace, tags []ScoredTag, winners []quant.Winner) []ScoredTag {
	for _, winner := range winners {
		w.byTag[winner.Tag] = s.scores.score(winner.Logit)
	}
	for k, tag := range tags {
		tags[k].Score = min(tag.Score, w.byTag[tag.Tag])
	}
	for _, winner := range winners {
		w.byTag[winner.Tag] = 0
	}
	tags = slices.DeleteFunc(tags, func(tag ScoredTag) bool { return tag.Score == 0 })
	slices.SortFunc(tags, func(a, b ScoredTag) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Tag, b.Tag)) })
	return tags
}
