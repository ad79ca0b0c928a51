package model

import (
	"context"
	"errors"
	"math"
	"slices"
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
	Tuned           Scores `json:"tuned"`            // at the threshold chosen on dev in training
}

// Evaluate scores a model on a stream of any length. Tags in an example's
// unlabelled groups are left out. A tag outside the model's vocabulary, and any
// tag of a place with no name, is a miss.
func Evaluate(ctx context.Context, m *Model, examples Examples) (Evaluation, error) {
	const examplesAtOnce = 4096
	tags, counts := newVocabulary(m.tags...), newTally(m.tags)
	scorer := NewCPUScorer(m)
	defer scorer.Close()

	var pending []example
	err := eachExample(ctx, examples, tags, newVocabulary(), func(e example) error {
		if pending = append(pending, e); len(pending) < examplesAtOnce {
			return nil
		}
		full := pending
		pending = pending[:0]
		return counts.score(scorer, full)
	})
	if err == nil {
		err = counts.score(scorer, pending)
	}
	if err != nil {
		return Evaluation{}, err
	}
	if counts.examples == 0 {
		return Evaluation{}, errors.New("there are no places to evaluate on")
	}
	return Evaluation{
		Examples:        counts.examples,
		UnreadableHours: counts.unreadableHours,
		UnknownTags:     len(tags.names) - len(m.tags),
		Default:         counts.at(defaultThreshold),
		Tuned:           counts.at(m.info.Threshold),
	}, nil
}

const (
	defaultThreshold = 0.5
	thresholdSteps   = 100 // thresholds are whole hundredths
	lowestThreshold  = 1.0 / thresholdSteps
)

// tally counts predictions by tag and score, which gives the scores at any threshold.
type tally struct {
	examples, unreadableHours int
	groups                    []groupSet
	truths                    []int // by tag, unknown ones included
	right, wrong              [][thresholdSteps + 1]int
}

func newTally(tags []string) *tally {
	return &tally{
		groups: builtInGroups().ofTags(tags),
		truths: make([]int, len(tags)),
		right:  make([][thresholdSteps + 1]int, len(tags)),
		wrong:  make([][thresholdSteps + 1]int, len(tags)),
	}
}

func (t *tally) score(scorer Scorer, examples []example) error {
	const examplesAtOnce = 1024
	queries, answers := make([]Query, examplesAtOnce), make([]Answer, examplesAtOnce)
	for chunk := range slices.Chunk(examples, examplesAtOnce) {
		for i := range chunk {
			queries[i] = Query{Place: chunk[i].place, Threshold: lowestThreshold, TopK: -1}
			if chunk[i].place.Blank() {
				queries[i].TopK = 0
			}
		}
		if err := scorer.Score(queries[:len(chunk)], answers); err != nil {
			return err
		}
		for i := range chunk {
			t.add(&chunk[i], answers[i])
		}
	}
	return nil
}

func (t *tally) add(e *example, answer Answer) {
	t.examples++
	if answer.UnreadableHours {
		t.unreadableHours++
	}
	for _, tag := range e.tags {
		for int(tag) >= len(t.truths) {
			t.truths = append(t.truths, 0)
		}
		t.truths[tag]++
	}
	for _, predicted := range answer.Tags {
		step := int(float64(predicted.Score) * thresholdSteps)
		if slices.Contains(e.tags, predicted.Tag) {
			t.right[predicted.Tag][step]++
		} else if t.groups[predicted.Tag]&e.unlabelled == 0 {
			t.wrong[predicted.Tag][step]++
		}
	}
}

func (t *tally) at(threshold float64) Scores {
	var allRight, allWrong, allTruths, tagsPresent int
	var sumF1 float64
	for tag, truths := range t.truths {
		var right, wrong int
		for step := int(math.Round(threshold * thresholdSteps)); step <= thresholdSteps && tag < len(t.right); step++ {
			right, wrong = right+t.right[tag][step], wrong+t.wrong[tag][step]
		}
		allRight, allWrong, allTruths = allRight+right, allWrong+wrong, allTruths+truths
		if truths > 0 {
			tagsPresent++
			sumF1 += ratio(2*right, right+wrong+truths)
		}
	}
	return Scores{
		Threshold: threshold,
		Precision: ratio(allRight, allRight+allWrong),
		Recall:    ratio(allRight, allTruths),
		F1:        ratio(2*allRight, allRight+allWrong+allTruths),
		MacroF1:   sumF1 / float64(max(tagsPresent, 1)),
	}
}

// best returns the scores at the threshold with the highest micro-F1, preferring the default.
func (t *tally) best() Scores {
	best := t.at(defaultThreshold)
	for step := 1; step < thresholdSteps; step++ {
		if scores := t.at(float64(step) / thresholdSteps); scores.F1 > best.F1 {
			best = scores
		}
	}
	return best
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
