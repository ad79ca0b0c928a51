package eval

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	thresholdSteps = 100 // thresholds are whole hundredths
	binCount       = 10  // for calibration
	// LowestThreshold is the score below which a Tally counts nothing.
	LowestThreshold = 1.0 / thresholdSteps
)

// histogram counts predictions by the step that their scores reach.
type histogram [thresholdSteps + 1]struct{ right, wrong int }

// stepOf rounds a threshold to a step.
func stepOf(threshold float64) int {
	return min(max(int(math.Round(threshold*thresholdSteps)), 1), thresholdSteps)
}

// Tally is fed a model's answers, and gives its scores at any threshold, which
// it rounds to a hundredth. Its size does not grow with the number of answers.
//
// Tags in an example's unlabelled groups are left out. A tag outside the model's
// vocabulary, and any tag of a place with no name, is a miss.
type Tally struct {
	reader                    *dataset.Reader
	examples, unreadableHours int
	truths                    []int // by tag, unknown ones included
	byTag                     []histogram
	bins                      [binCount]struct {
		predictions, right int
		sum                float64 // of their scores
	}
}

// NewTally returns an empty tally for the answers of m.
func NewTally(m *model.Model) *Tally { return NewTallyWithGroups(m, m.ForUnlabelled()) }

// NewTallyWithGroups is for examples whose unlabelled groups are not the model's own.
func NewTallyWithGroups(m *model.Model, groups *model.Taxonomy) *Tally {
	tags := m.Tags()
	return &Tally{reader: dataset.NewReaderFor(tags, groups), truths: make([]int, len(tags)), byTag: make([]histogram, len(tags))}
}

// TallyQuery returns the query whose answer a Tally needs.
func TallyQuery(place vectorize.Place) model.Query {
	if place.Blank() {
		return model.Query{Place: place, Threshold: LowestThreshold}
	}
	return model.Query{Place: place, Threshold: LowestThreshold, TopK: -1}
}

// Add counts the answer to TallyQuery(e.Place). It fails if e names an unknown unlabelled group.
func (t *Tally) Add(e model.Example, answer model.Answer) error {
	row, err := t.reader.Row(&e)
	if err == nil {
		t.AddRow(&row, answer)
	}
	return err
}

// TallyExamples scores a stream of any length. s must score m.
func TallyExamples(ctx context.Context, m *model.Model, s model.Scorer, examples model.Examples) (*Tally, error) {
	t := NewTally(m)
	return t, t.scoreStream(ctx, s, examples, t.AddRow)
}

// scoreStream passes use each row with the answer to its TallyQuery.
func (t *Tally) scoreStream(ctx context.Context, s model.Scorer, examples model.Examples, use func(*dataset.Row, model.Answer)) error {
	rows := 0
	queue := model.NewQueue(s, func(e dataset.Row, answer model.Answer) error {
		rows++
		use(&e, answer)
		return nil
	})
	err := t.reader.Each(ctx, examples, func(e dataset.Row) error { return queue.Add(e, TallyQuery(e.Place)) })
	if err == nil {
		err = queue.Flush()
	}
	if err == nil && rows == 0 {
		return errors.New("there are no places to evaluate on")
	}
	return err
}

// AddRow is Add for a row whose tags are numbered as the model's.
func (t *Tally) AddRow(e *dataset.Row, answer model.Answer) {
	t.examples++
	if answer.UnreadableHours {
		t.unreadableHours++
	}
	for _, tag := range e.Tags {
		for int(tag) >= len(t.truths) {
			t.truths = append(t.truths, 0)
		}
		t.truths[tag]++
	}
	for _, predicted := range answer.Tags {
		right := slices.Contains(e.Tags, predicted.Tag)
		if !right && !t.recorded(e, predicted.Tag) {
			continue
		}
		t.count(predicted.Tag, predicted.Score, right, 1)
		if answer.OwnGuess != (model.Thresholds{}) {
			// Take the tag out at the thresholds where completion adds nothing.
			t.count(predicted.Tag, min(predicted.Score, answer.OwnGuess.UpTo), right, -1)
			t.count(predicted.Tag, min(predicted.Score, answer.OwnGuess.Above), right, 1)
		}
		bin := &t.bins[min(stepReached(predicted.Score)*binCount/thresholdSteps, binCount-1)]
		bin.predictions, bin.sum = bin.predictions+1, bin.sum+float64(predicted.Score)
		if right {
			bin.right++
		}
	}
}

func stepReached(score float32) int { return int(float64(score) * thresholdSteps) }

// count changes the counts at the thresholds up to a score.
func (t *Tally) count(tag int32, score float32, right bool, change int) {
	if right {
		t.byTag[tag][stepReached(score)].right += change
	} else {
		t.byTag[tag][stepReached(score)].wrong += change
	}
}

// recorded reports whether the example would have the tag if it were true.
func (t *Tally) recorded(e *dataset.Row, tag int32) bool {
	return !e.Unlabelled.Holds(t.reader.Tags.Names[tag])
}

// countsOf counts one tag's predictions from a step up.
func (t *Tally) countsOf(tag, step int) Counts {
	counts := Counts{Truths: t.truths[tag]}
	if tag < len(t.byTag) {
		for _, bin := range t.byTag[tag][step:] {
			counts.Right, counts.Wrong = counts.Right+bin.right, counts.Wrong+bin.wrong
		}
	}
	return counts
}

// HasTruths reports whether there was any tag to find. In the completion test, only a place with several has one.
func (t *Tally) HasTruths() bool {
	return slices.ContainsFunc(t.truths, func(count int) bool { return count > 0 })
}

// At returns the scores at a threshold.
func (t *Tally) At(threshold float64) Scores {
	step := stepOf(threshold)
	var all Counts
	var sums Rates
	var tagsPresent float64
	for tag := range t.truths {
		counts := t.countsOf(tag, step)
		all = Counts{Right: all.Right + counts.Right, Wrong: all.Wrong + counts.Wrong, Truths: all.Truths + counts.Truths}
		if counts.Truths > 0 {
			tagsPresent++
			rates := counts.rates()
			sums = Rates{Precision: sums.Precision + rates.Precision, Recall: sums.Recall + rates.Recall, F1: sums.F1 + rates.F1}
		}
	}
	micro, tagsPresent := all.rates(), max(tagsPresent, 1)
	return Scores{
		Threshold:      float64(step) / thresholdSteps,
		Precision:      micro.Precision,
		Recall:         micro.Recall,
		F1:             micro.F1,
		MacroPrecision: sums.Precision / tagsPresent,
		MacroRecall:    sums.Recall / tagsPresent,
		MacroF1:        sums.F1 / tagsPresent,
		Counts:         all,
	}
}

// Best returns the scores at the threshold with the highest micro-F1, preferring the default.
func (t *Tally) Best() Scores {
	best := t.At(model.DefaultThreshold)
	for _, scores := range t.Curve() {
		if scores.F1 > best.F1 {
			best = scores
		}
	}
	return best
}

// Curve returns the scores at each threshold from 0.01 to 0.99.
func (t *Tally) Curve() []Scores {
	curve := make([]Scores, thresholdSteps-1)
	for i := range curve {
		curve[i] = t.At(float64(i+1) / thresholdSteps)
	}
	return curve
}

// ForPrecision returns the scores at the lowest threshold that gives the wanted precision. If none does,
// it returns those at the lowest that comes closest.
func (t *Tally) ForPrecision(wanted float64) (scores Scores, reached bool) {
	curve := t.Curve()
	for _, scores := range curve {
		if scores.Precision >= wanted {
			return scores, true
		}
	}
	return slices.MaxFunc(curve, func(a, b Scores) int { return cmp.Compare(a.Precision, b.Precision) }), false
}

// Tags returns the scores of each tag that is true or predicted anywhere, commonest first.
func (t *Tally) Tags(threshold float64) []TagScores {
	tags := []TagScores{}
	for tag := range t.truths {
		if counts := t.countsOf(tag, stepOf(threshold)); counts != (Counts{}) {
			tags = append(tags, TagScores{Tag: t.reader.Tags.Names[tag], Rates: counts.rates(), Counts: counts})
		}
	}
	slices.SortFunc(tags, func(a, b TagScores) int { return cmp.Or(cmp.Compare(b.Truths, a.Truths), cmp.Compare(a.Tag, b.Tag)) })
	return tags
}

// Calibration sorts the scores from 0.01 up by their tenths, and leaves out empty bins.
func (t *Tally) Calibration() []CalibrationBin {
	bins := []CalibrationBin{}
	for i, bin := range t.bins {
		if bin.predictions > 0 {
			bins = append(bins, CalibrationBin{
				From: max(float64(i)/binCount, LowestThreshold), To: float64(i+1) / binCount,
				Predictions: bin.predictions, MeanScore: bin.sum / float64(bin.predictions), ShareRight: ratio(bin.right, bin.predictions),
			})
		}
	}
	return bins
}
