// Package compare scores two models on the same places, and says where they differ.
package compare

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/vectorize"
)

// A Result is of two models on the same places. All but Completion is of classification, at each model's tuned threshold.
type Result struct {
	Examples int
	Scores   [2]eval.Scores
	// Completion has the completion test at the default threshold, or nil if no place had a tag to hide.
	Completion *[2]eval.Scores
	// Changed counts the places that get other tags from the second model.
	Changed int
	// Tags has the tags that the places have, ordered by their change in F1 times their number of places.
	Tags []TagChange
}

// A TagChange is one tag's F1 under each model.
type TagChange struct {
	Tag    string
	Truths int
	F1     [2]float64
}

type comparedModel struct {
	*model.Model
	scorer model.Scorer
	tally  *eval.Tally
	test   *eval.CompletionTest
}

// halfScored is a place that the first model has tagged.
type halfScored struct {
	model.Example
	predicted []string
}

// Models reads a stream of any length once, and scores it with both models.
func Models(ctx context.Context, models [2]*model.Model, examples model.Examples) (*Result, error) {
	var pair [2]comparedModel
	groups := sharedGroups(models)
	for i, m := range models {
		scorer := sharedCultures{model.NewCPUScorer(m), m.OwnCultures(), models[1-i].OwnCultures()}
		defer scorer.Close()
		pair[i] = comparedModel{m, scorer, eval.NewTallyWithGroups(m, groups), eval.NewCompletionTest(eval.NewTallyWithGroups(m, groups), scorer)}
	}
	c := &Result{}
	second := model.NewQueue(pair[1].scorer, func(place halfScored, answer model.Answer) error {
		c.Examples++
		if !slices.Equal(place.predicted, pair[1].predicted(answer)) {
			c.Changed++
		}
		return pair[1].tally.Add(place.Example, answer)
	})
	first := model.NewQueue(pair[0].scorer, func(example model.Example, answer model.Answer) error {
		if err := pair[0].tally.Add(example, answer); err != nil {
			return err
		}
		return second.Add(halfScored{example, pair[0].predicted(answer)}, eval.TallyQuery(example.Place))
	})
	for example, err := range examples {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		example = example.Clone()
		if err := cmp.Or(pair[0].test.Add(example), pair[1].test.Add(example), first.Add(example, eval.TallyQuery(example.Place))); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(first.Flush(), second.Flush()); err != nil {
		return nil, err
	}
	c.summarize(pair)
	var completion [2]eval.Scores
	for i, side := range pair {
		tally, err := side.test.Finish()
		if err != nil {
			return nil, err
		}
		completion[i] = tally.At(model.DefaultThreshold)
	}
	if completion[0].Truths > 0 {
		c.Completion = &completion
	}
	return c, nil
}

// sharedCultures scores a place without its culture if only the other model has that.
type sharedCultures struct {
	model.Scorer
	ours, theirs *vectorize.OwnCultures
}

func (s sharedCultures) Score(queries []model.Query, answers []model.Answer) error {
	queries = slices.Clone(queries)
	for i := range queries {
		ours, theirs := queries[i].Place, queries[i].Place
		err := s.ours.Resolve(&ours)
		if s.theirs.Resolve(&theirs) == nil && (err != nil || theirs.Own.Number != 0 && ours.Own.Number == 0) {
			queries[i].Place.SetCulture("")
		}
	}
	return s.Scorer.Score(queries, answers)
}

// sharedGroups leaves the same unlabelled tags out for both models, though only one may have the user's tree.
func sharedGroups(models [2]*model.Model) *model.Taxonomy {
	tags := slices.Concat(models[0].Tags(), models[1].Tags())
	slices.Sort(tags)
	return model.NewTaxonomy(slices.Compact(tags), cmp.Or(models[1].OwnTree(), models[0].OwnTree(), model.StarterTree()))
}

func (side comparedModel) predicted(answer model.Answer) (tags []string) {
	threshold := side.Info().Threshold
	for _, tag := range answer.Tags {
		if float64(tag.Score) >= threshold {
			tags = append(tags, side.Tags()[tag.Tag])
		}
	}
	slices.Sort(tags)
	return tags
}

func (c *Result) summarize(pair [2]comparedModel) {
	first := map[string]float64{}
	for _, tag := range pair[0].tally.Tags(pair[0].Info().Threshold) {
		first[tag.Tag] = tag.F1
	}
	for _, tag := range pair[1].tally.Tags(pair[1].Info().Threshold) {
		if tag.Truths > 0 {
			c.Tags = append(c.Tags, TagChange{tag.Tag, tag.Truths, [2]float64{first[tag.Tag], tag.F1}})
		}
	}
	weight := func(t TagChange) float64 { return math.Abs(t.F1[1]-t.F1[0]) * float64(t.Truths) }
	slices.SortStableFunc(c.Tags, func(a, b TagChange) int { return cmp.Compare(weight(b), weight(a)) })
	for i, side := range pair {
		c.Scores[i] = side.tally.At(side.Info().Threshold)
	}
}
