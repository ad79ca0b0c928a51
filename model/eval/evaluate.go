// Package eval measures a model on labelled places.
package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Options configure Evaluate. The zero value is ready for use.
type Options struct {
	// Dev chooses the thresholds. Without it the tuned thresholds are the model's
	// own, and those for Precision are chosen on the evaluated examples themselves.
	Dev       model.Examples
	Precision float64   // if not 0, find the thresholds that give this precision
	Seen      *NameSet  // if set, also score the places whose names it lacks
	Tree      Hierarchy // if set, sort the wrong predictions
}

// Hierarchy is a tree of tags.
type Hierarchy interface {
	IsAncestor(ancestor, tag string) bool
}

// Evaluation is the result of Evaluate. All but Completion and Wanted measure classification, in which the
// model is told none of a place's tags. Its tags, countries and errors are at the tuned threshold.
type Evaluation struct {
	Subset
	Completion      *Completion      `json:"completion"`       // nil if no place had a tag to hide
	UnreadableHours int              `json:"unreadable_hours"` // examples whose hours were treated as missing
	UnknownTags     int              `json:"unknown_tags"`     // distinct true tags that the model lacks
	WithHours       Subset           `json:"with_hours"`       // readable or not, so the same rows for any model
	Unseen          *Subset          `json:"unseen,omitempty"`
	Wanted          *WantedPrecision `json:"wanted_precision,omitempty"`
	Errors          *ErrorKinds      `json:"errors,omitempty"`
	Calibration     []CalibrationBin `json:"calibration"`
	Countries       []CountryScores  `json:"countries"` // commonest first
	Tags            []TagScores      `json:"tags"`      // commonest first
}

// Subset scores some or all of the examples.
type Subset struct {
	Examples int    `json:"examples"`
	Default  Scores `json:"default"` // at 0.5
	Tuned    Scores `json:"tuned"`   // at the threshold chosen on dev
}

// Completion has the scores of the completion test, which count only additions.
type Completion struct {
	Subset
	Calibration []CalibrationBin `json:"calibration"`
	Tags        []TagScores      `json:"tags"` // at its tuned threshold, commonest first
}

// WantedPrecision has the scores at the lowest threshold that gave a precision. They are nil if none did.
type WantedPrecision struct {
	Precision      float64 `json:"precision"`
	ChosenOnDev    bool    `json:"chosen_on_dev"`
	Scores         *Scores `json:"scores"` // of additions, in the completion test
	Classification *Scores `json:"classification"`
	// In place of each that is nil, these have the scores at the threshold that came closest.
	Closest               *Scores `json:"closest,omitempty"`
	ClosestClassification *Scores `json:"closest_classification,omitempty"`
}

// ErrorKinds sorts wrong predictions by their place in the tree.
type ErrorKinds struct {
	TooGeneral  int `json:"too_general"`  // above a true tag
	TooSpecific int `json:"too_specific"` // below a true tag, and above none
	Unrelated   int `json:"unrelated"`
}

// CountryScores are micro-averaged over the places of one country.
type CountryScores struct {
	Country  string `json:"country"` // blank if unknown
	Examples int    `json:"examples"`
	Rates
	Counts
}

// Evaluate scores a model on a stream of any length, by the rules of Tally.
func Evaluate(ctx context.Context, m *model.Model, examples model.Examples, options Options) (*Evaluation, error) {
	scorer := model.NewCPUScorer(m)
	defer scorer.Close()
	e := &evaluator{
		options: options, threshold: m.Info().Threshold, countries: map[geo.Country]*CountryScores{},
		all: NewTally(m), withHours: NewTally(m), unseen: NewTally(m),
	}
	test := NewCompletionTest(NewTally(m), scorer)
	tuning, completionTuning, completionThreshold := e.all, test.tally, m.Info().CompletionThreshold()
	if options.Dev != nil {
		devTest := NewCompletionTest(NewTally(m), scorer)
		var err error
		if tuning, err = TallyExamples(ctx, m, scorer, devTest.testWhileReading(options.Dev)); err != nil {
			return nil, fmt.Errorf("dev: %w", err)
		}
		if completionTuning, err = devTest.Finish(); err != nil {
			return nil, fmt.Errorf("dev: %w", err)
		}
		e.threshold, completionThreshold = tuning.Best().Threshold, completionTuning.Best().Threshold
	}
	if err := e.all.scoreStream(ctx, scorer, test.testWhileReading(examples), e.add); err != nil {
		return nil, err
	}
	completion, err := test.Finish()
	if err != nil {
		return nil, err
	}
	result := e.result()
	if completion.HasTruths() {
		result.Completion = &Completion{
			Subset: completion.subset(completionThreshold), Calibration: completion.Calibration(), Tags: completion.Tags(completionThreshold),
		}
	}
	if options.Precision > 0 {
		w := &WantedPrecision{Precision: options.Precision, ChosenOnDev: options.Dev != nil}
		w.Classification, w.ClosestClassification = e.all.atPrecision(w.Precision, tuning)
		if completion.HasTruths() {
			w.Scores, w.Closest = completion.atPrecision(w.Precision, completionTuning)
		}
		result.Wanted = w
	}
	return result, nil
}

// atPrecision returns t's scores at the lowest threshold that gives the wanted precision in tuning, or else
// at the one that comes closest. The other result is nil.
func (t *Tally) atPrecision(wanted float64, tuning *Tally) (enough, closest *Scores) {
	chosen, reached := tuning.ForPrecision(wanted)
	if !reached {
		return nil, new(t.At(chosen.Threshold))
	}
	return new(t.At(chosen.Threshold)), nil
}

func (t *Tally) subset(tuned float64) Subset {
	return Subset{Examples: t.examples, Default: t.At(model.DefaultThreshold), Tuned: t.At(tuned)}
}

type evaluator struct {
	options           Options
	threshold         float64
	all               *Tally
	withHours, unseen *Tally
	countries         map[geo.Country]*CountryScores
	errors            ErrorKinds
}

func (v *evaluator) add(e *dataset.Row, answer model.Answer) {
	v.all.AddRow(e, answer)
	if strings.TrimSpace(e.Place.Hours) != "" {
		v.withHours.AddRow(e, answer)
	}
	if v.options.Seen != nil && !v.options.Seen.Has(e.Place.Name) {
		v.unseen.AddRow(e, answer)
	}

	code := e.Place.Country()
	country := v.countries[code]
	if country == nil {
		country = &CountryScores{Country: code.String()}
		v.countries[code] = country
	}
	country.Examples++
	country.Truths += len(e.Tags)
	for _, predicted := range answer.Tags {
		switch {
		case float64(predicted.Score) < v.threshold:
			return
		case slices.Contains(e.Tags, predicted.Tag):
			country.Right++
		case v.all.recorded(e, predicted.Tag):
			country.Wrong++
			v.sortError(predicted.Tag, e.Tags)
		}
	}
}

func (v *evaluator) sortError(predicted int32, truths []int32) {
	tree, names := v.options.Tree, v.all.reader.Tags.Names
	switch {
	case tree == nil:
	case slices.ContainsFunc(truths, func(truth int32) bool { return tree.IsAncestor(names[predicted], names[truth]) }):
		v.errors.TooGeneral++
	case slices.ContainsFunc(truths, func(truth int32) bool { return tree.IsAncestor(names[truth], names[predicted]) }):
		v.errors.TooSpecific++
	default:
		v.errors.Unrelated++
	}
}

func (v *evaluator) result() *Evaluation {
	all := v.all
	result := &Evaluation{
		Subset:          all.subset(v.threshold),
		UnreadableHours: all.unreadableHours,
		UnknownTags:     len(all.truths) - len(all.byTag),
		WithHours:       v.withHours.subset(v.threshold),
		Calibration:     v.all.Calibration(),
		Tags:            v.all.Tags(v.threshold),
	}
	if v.options.Seen != nil {
		result.Unseen = new(v.unseen.subset(v.threshold))
	}
	if v.options.Tree != nil {
		result.Errors = &v.errors
	}
	for _, country := range v.countries {
		country.Rates = country.rates()
		result.Countries = append(result.Countries, *country)
	}
	slices.SortFunc(result.Countries, func(a, b CountryScores) int {
		return cmp.Or(cmp.Compare(b.Examples, a.Examples), cmp.Compare(a.Country, b.Country))
	})
	return result
}
