package model

import (
	"math"
	"slices"
)

const (
	defaultThreshold = 0.5
	thresholdSteps   = 100 // thresholds are whole hundredths
	lowestThreshold  = 1.0 / thresholdSteps
	examplesAtOnce   = 4096
)

// tally counts predictions by tag and score, which gives the scores at any threshold.
type tally struct {
	examples, unreadableHours int
	groups                    []groupSet
	truths                    []int // by tag, unknown ones included
	right, wrong              [][thresholdSteps + 1]int

	queries [examplesAtOnce]Query
	answers [examplesAtOnce]Answer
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
	queries, answers := t.queries[:], t.answers[:]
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

// at rounds the threshold to a step.
func (t *tally) at(threshold float64) Scores {
	first := min(max(int(math.Round(threshold*thresholdSteps)), 1), thresholdSteps)
	var allRight, allWrong, allTruths, tagsPresent int
	var sumF1 float64
	for tag, truths := range t.truths {
		var right, wrong int
		for step := first; step <= thresholdSteps && tag < len(t.right); step++ {
			right, wrong = right+t.right[tag][step], wrong+t.wrong[tag][step]
		}
		allRight, allWrong, allTruths = allRight+right, allWrong+wrong, allTruths+truths
		if truths > 0 {
			tagsPresent++
			sumF1 += ratio(2*right, right+wrong+truths)
		}
	}
	return Scores{
		Threshold: float64(first) / thresholdSteps,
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
