package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

// A tag needs this many places in the test part, and predictions in a mean run, to be
// listed as a gain. One lucky prediction would otherwise raise its precision from 0 to 1.
const fewestPlaces, fewestPredictions = 10, 5

// Tables are the paper's Table 3, in Rows, and its Table 4, in their Gains.
type Tables struct {
	Data      Data   `json:"data"`
	WithHours int    `json:"with_hours"` // test rows
	Unseen    int    `json:"unseen"`     // test rows whose names are not in train
	Baseline  string `json:"baseline"`   // of the gains; blank if there are none
	Rows      []Row  `json:"rows"`
}

// Row sums up the runs of one architecture.
type Row struct {
	Architecture string    `json:"architecture"`
	Settings     Settings  `json:"settings"`
	Runs         int       `json:"runs"`
	Epochs       Statistic `json:"epochs"`
	Seconds      Statistic `json:"seconds"`
	All          Subset    `json:"all"`
	WithHours    Subset    `json:"with_hours"`
	Unseen       Subset    `json:"unseen"`
	Gains        []Gain    `json:"gains,omitempty"`
}

// Subset has the scores of some test rows, at 0.5 and at each run's threshold from dev.
type Subset struct {
	Default Scores `json:"default"`
	Tuned   Scores `json:"tuned"`
}

// Scores are micro-averaged, but for MacroF1.
type Scores struct {
	Precision Statistic `json:"precision"`
	Recall    Statistic `json:"recall"`
	F1        Statistic `json:"f1"`
	MacroF1   Statistic `json:"macro_f1"`
}

// Gain is how far a tag's mean scores at 0.5 lie above the baseline's.
type Gain struct {
	Tag       string  `json:"tag"`
	Places    int     `json:"places"`
	Precision float64 `json:"precision"`
	F1        float64 `json:"f1"`
}

// NewTables sums up comparable results. A blank baseline is the paper's, if that has run.
func NewTables(results []Result, baseline string) (*Tables, error) {
	if len(results) == 0 {
		return nil, errors.New("no run has finished")
	}
	runs := map[string][]Result{}
	for _, r := range results {
		runs[r.Architecture] = append(runs[r.Architecture], r)
	}
	if baseline != "" && runs[baseline] == nil {
		return nil, fmt.Errorf("no run of the baseline %q has finished", baseline)
	}
	baseline = cmp.Or(baseline, "base")
	if runs[baseline] == nil {
		baseline = ""
	}
	first := results[0]
	t := &Tables{Data: first.Data, WithHours: first.Evaluation.WithHours.Examples, Unseen: first.Evaluation.Unseen.Examples, Baseline: baseline}
	order := model.Architectures()
	for _, name := range slices.SortedFunc(maps.Keys(runs), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a), slices.Index(order, b)), cmp.Compare(a, b))
	}) {
		row := newRow(runs[name])
		if baseline != "" && name != baseline {
			row.Gains = gains(meanTags(runs[name]), meanTags(runs[baseline]))
		}
		t.Rows = append(t.Rows, row)
	}
	return t, nil
}

func newRow(runs []Result) Row {
	over := func(figure func(*Result) float64) Statistic {
		values := make([]float64, len(runs))
		for i := range runs {
			values[i] = figure(&runs[i])
		}
		return summarize(values)
	}
	scores := func(of func(*eval.Evaluation) eval.Scores) Scores {
		return Scores{
			Precision: over(func(r *Result) float64 { return of(r.Evaluation).Precision }),
			Recall:    over(func(r *Result) float64 { return of(r.Evaluation).Recall }),
			F1:        over(func(r *Result) float64 { return of(r.Evaluation).F1 }),
			MacroF1:   over(func(r *Result) float64 { return of(r.Evaluation).MacroF1 }),
		}
	}
	subset := func(of func(*eval.Evaluation) eval.Subset) Subset {
		return Subset{
			Default: scores(func(e *eval.Evaluation) eval.Scores { return of(e).Default }),
			Tuned:   scores(func(e *eval.Evaluation) eval.Scores { return of(e).Tuned }),
		}
	}
	return Row{
		Architecture: runs[0].Architecture, Settings: runs[0].Settings, Runs: len(runs),
		Epochs:    over(func(r *Result) float64 { return float64(r.Epochs) }),
		Seconds:   over(func(r *Result) float64 { return r.Seconds }),
		All:       subset(func(e *eval.Evaluation) eval.Subset { return e.Subset }),
		WithHours: subset(func(e *eval.Evaluation) eval.Subset { return e.WithHours }),
		Unseen:    subset(func(e *eval.Evaluation) eval.Subset { return *e.Unseen }),
	}
}

// meanTag is a tag's scores at 0.5, averaged over runs.
type meanTag struct {
	places                     int
	predictions, precision, f1 float64
}

func meanTags(runs []Result) map[string]meanTag {
	means, count := map[string]meanTag{}, float64(len(runs))
	for _, run := range runs {
		for _, tag := range run.Tags {
			sum := means[tag.Tag]
			means[tag.Tag] = meanTag{
				places:      tag.Truths,
				predictions: sum.predictions + float64(tag.Right+tag.Wrong)/count,
				precision:   sum.precision + tag.Precision/count,
				f1:          sum.f1 + tag.F1/count,
			}
		}
	}
	return means
}

// gains returns the ten tags whose precision rose most.
func gains(tags, baseline map[string]meanTag) []Gain {
	var all []Gain
	for name, tag := range tags {
		if before := baseline[name]; tag.places >= fewestPlaces && tag.predictions >= fewestPredictions && tag.precision > before.precision {
			all = append(all, Gain{Tag: name, Places: tag.places, Precision: tag.precision - before.precision, F1: tag.f1 - before.f1})
		}
	}
	slices.SortFunc(all, func(a, b Gain) int { return cmp.Or(cmp.Compare(b.Precision, a.Precision), cmp.Compare(a.Tag, b.Tag)) })
	return all[:min(len(all), 10)]
}
