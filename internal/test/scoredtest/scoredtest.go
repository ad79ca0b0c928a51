// Package scoredtest stands in for a model and a table, so that a test can choose every score.
package scoredtest

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Source yields the examples. Those with nil tags are not labelled.
func Source(examples []model.Example) scored.Source {
	return func() (model.Example, bool, error) {
		if len(examples) == 0 {
			return model.Example{}, false, io.EOF
		}
		example := examples[0]
		examples = examples[1:]
		return example, example.Tags != nil, nil
	}
}

// Scorer is a model.Scorer that answers by a rule. It leaves known tags out of its answers,
// and takes those that the rule does not score for conflicts.
type Scorer struct {
	Tags []string
	Rule func(vectorize.Place) map[string]float32
}

// Score implements model.Scorer.
func (s Scorer) Score(queries []model.Query, answers []model.Answer) error {
	for i, query := range queries {
		var tags []model.ScoredTag
		scores := s.Rule(query.Place)
		for tag, score := range scores {
			index := slices.Index(s.Tags, tag)
			if index < 0 {
				return fmt.Errorf("the model has no tag %q", tag)
			}
			if float64(score) >= query.Threshold && !slices.Contains(query.Known, tag) {
				tags = append(tags, model.ScoredTag{Tag: int32(index), Score: score})
			}
		}
		slices.SortFunc(tags, func(a, b model.ScoredTag) int { return cmp.Or(cmp.Compare(b.Score, a.Score), int(a.Tag-b.Tag)) })
		if query.Kind != model.Conflicts {
			answers[i] = model.Answer{Tags: tags}
			continue
		}
		answers[i] = model.Answer{}
		for index, tag := range s.Tags {
			if slices.Contains(query.Known, tag) && scores[tag] == 0 && len(tags) > 0 {
				answers[i].Conflicts = append(answers[i].Conflicts, model.Conflict{Known: model.ScoredTag{Tag: int32(index)}, Instead: tags[0]})
			}
		}
	}
	return nil
}

// Device implements model.Scorer.
func (Scorer) Device() string { return "a rule" }

// Close implements model.Scorer.
func (Scorer) Close() error { return nil }
