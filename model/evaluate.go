package model

import (
	"context"
	"errors"
)

// Scores measure a model at one threshold, from 0 to 1. All but MacroF1 are
// micro-averaged; that is the mean F1 of the tags that the examples have.
type Scores struct {
	Threshold float64 `json:"threshold"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	MacroF1   float64 `json:"macro_f1"`
}

// Evaluation is the result of Evaluate.
type Evaluation struct {
	Examples        int    `json:"examples"`
	UnreadableHours int    `json:"unreadable_hours"` // examples whose hours were treated as missing
	UnknownTags     int    `json:"unknown_tags"`     // distinct true tags that the model lacks
	Default         Scores `json:"default"`          // at 0.5
	Tuned           Scores `json:"tuned"`            // at the threshold chosen on dev
}

// Evaluate scores a model on a stream of any length, at 0.5 and at a tuned
// threshold: the model's own, or one from TuneThreshold. Tags in an example's
// unlabelled groups are left out. A tag outside the model's vocabulary, and any
// tag of a place with no name, is a miss.
func Evaluate(ctx context.Context, m *Model, examples Examples, tuned float64) (Evaluation, error) {
	counts, err := tallyStream(ctx, m, examples)
	if err != nil {
		return Evaluation{}, err
	}
	return Evaluation{
		Examples:        counts.examples,
		UnreadableHours: counts.unreadableHours,
		UnknownTags:     len(counts.truths) - len(m.tags),
		Default:         counts.at(defaultThreshold),
		Tuned:           counts.at(tuned),
	}, nil
}

// TuneThreshold returns the hundredth that gives the best micro-F1 on dev.
func TuneThreshold(ctx context.Context, m *Model, dev Examples) (float64, error) {
	counts, err := tallyStream(ctx, m, dev)
	if err != nil {
		return 0, err
	}
	return counts.best().Threshold, nil
}

func tallyStream(ctx context.Context, m *Model, examples Examples) (*tally, error) {
	counts, scorer := newTally(m.tags), NewCPUScorer(m)
	defer scorer.Close()
	var pending []example
	err := eachExample(ctx, examples, newVocabulary(m.tags...), newVocabulary(), func(e example) error {
		if pending = append(pending, e); len(pending) < examplesAtOnce {
			return nil
		}
		full := pending
		pending = pending[:0]
		return counts.score(scorer, full)
	})
	if err != nil {
		return nil, err
	}
	if counts.examples+len(pending) == 0 {
		return nil, errors.New("there are no places to evaluate on")
	}
	return counts, counts.score(scorer, pending)
}
