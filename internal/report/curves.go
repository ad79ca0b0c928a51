package report

import (
	"math"

	"github.com/pgtags/pgtags/model/eval"
)

// The page counts thresholds in steps of a hundredth, and scores in thousandths.
const (
	steps = 100
	// usualLowestStep is where its threshold control ends. Below it, additions are too many to list.
	usualLowestStep = 10
)

func stepOf(threshold float64) int { return int(math.Round(steps * threshold)) }

func thresholdOf(step int) float64 { return float64(step) / steps }

func stepReached(score float32) int { return int(steps * float64(score)) }

// thousandths rounds down, so that a score reaches the same thresholds in the page as here.
func thousandths(score float32) int { return int(1000 * float64(score)) }

// A Curve has a count for each threshold, by its step. Zeros at the end are left out.
type Curve []int

// At returns the count at a threshold.
func (c Curve) At(threshold float64) int {
	if step := stepOf(threshold); step < len(c) {
		return c[step]
	}
	return 0
}

func (c *Curve) add(step, count int) {
	if count == 0 {
		return
	}
	for len(*c) <= step {
		*c = append(*c, 0)
	}
	(*c)[step] += count
}

// Test is how well the model finds the stored tags that were hidden from it.
type Test struct {
	Right  Curve `json:"right,omitempty"`
	Wrong  Curve `json:"wrong,omitempty"`
	Truths int   `json:"truths"` // the hidden tags
}

func (t *Test) add(step int, counts eval.Counts) {
	t.Right.add(step, counts.Right)
	t.Wrong.add(step, counts.Wrong)
	t.Truths = counts.Truths
}

// testsOf reads a tally, overall and by tag. Both are nil if there was no tag to hide.
func testsOf(tally *eval.Tally, lowestStep int) (overall *Test, byTag map[string]*Test) {
	if !tally.HasTruths() {
		return nil, nil
	}
	overall, byTag = &Test{}, map[string]*Test{}
	for step := lowestStep; step < steps; step++ {
		overall.add(step, tally.At(thresholdOf(step)).Counts)
		for _, scores := range tally.Tags(thresholdOf(step)) {
			if byTag[scores.Tag] == nil {
				byTag[scores.Tag] = &Test{}
			}
			byTag[scores.Tag].add(step, scores.Counts)
		}
	}
	return overall, byTag
}
