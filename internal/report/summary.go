package report

import (
	"cmp"
	"maps"
	"slices"
	"unicode"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model/eval"
)

// mostTags bounds the page for a column of free-form tags.
const mostTags = 2000

// Summary counts every row.
type Summary struct {
	Rows          int `json:"rows"`
	WithHours     int `json:"withHours"`
	WithPosition  int `json:"withPosition"`
	StoredTags    int `json:"storedTags"`
	Additions     int `json:"additions"`
	PlacesGaining int `json:"placesGaining"`
	FirstTags     int `json:"firstTags"` // the additions to places that have no tags
	// Completion is the test that hides some stored tags, and Classification the one that hides all.
	// Each is nil if it had no tag to hide.
	Completion     *Test         `json:"completion"`
	Classification *Test         `json:"classification"`
	AdditionsCurve []AdditionsAt `json:"additionsCurve"`
	TagsPerPlace   []Count       `json:"tagsPerPlace"`
	Countries      []Count       `json:"countries"`
	Scripts        []Count       `json:"scripts"`

	Labelled        int `json:"-"`
	UnreadableHours int `json:"-"`
}

// Count is a number of places.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// AdditionsAt is how many tags one threshold would add.
type AdditionsAt struct {
	Threshold float64 `json:"threshold"`
	Additions int     `json:"additions"`
}

// Test is how well the model finds the stored tags that were hidden from it.
type Test struct {
	eval.Counts // at the report's threshold
	eval.Rates
	Curve []RatesAt `json:"curve"`
}

// RatesAt are those of one threshold.
type RatesAt struct {
	Threshold float64 `json:"threshold"`
	eval.Rates
}

func testOf(tally *eval.Tally, threshold float64) *Test {
	if !tally.HasTruths() {
		return nil
	}
	scores := tally.At(threshold)
	test := &Test{Counts: scores.Counts, Rates: ratesOf(scores)}
	for _, scores := range tally.Curve() {
		test.Curve = append(test.Curve, RatesAt{scores.Threshold, ratesOf(scores)})
	}
	return test
}

// TagRow is one tag. A rate is nil if it would divide by zero.
type TagRow struct {
	Name           string   `json:"name"`
	InModel        bool     `json:"inModel"`
	Stored         int      `json:"stored"`
	Gains          int      `json:"gains"`
	AdditionsRight *float64 `json:"additionsRight"` // in the completion test; the other rates are of classification
	Precision      *float64 `json:"precision"`
	Recall         *float64 `json:"recall"`
	F1             *float64 `json:"f1"`
}

const hundredths = 100

type census struct {
	options                   *Options
	summary                   Summary
	tally                     *eval.Tally
	test                      *eval.CompletionTest
	coverage                  scored.Coverage
	additions                 [hundredths]int // by threshold
	sizes                     [6]int          // the last stands for that many or more
	countries, scripts, gains map[string]int
}

func newCensus(options *Options) *census {
	return &census{
		options: options, tally: eval.NewTally(options.Model), test: eval.NewCompletionTest(eval.NewTally(options.Model), options.Scorer),
		countries: map[string]int{}, scripts: map[string]int{}, gains: map[string]int{},
	}
}

func (c *census) add(p *place) error {
	s := &c.summary
	s.Rows++
	s.StoredTags += len(p.Tags)
	s.Additions += len(p.gains)
	s.PlacesGaining += min(len(p.gains), 1)
	if len(p.Tags) == 0 {
		s.FirstTags += len(p.gains)
	}
	if p.Place.HasPosition {
		s.WithPosition++
	}
	if p.Alone.UnreadableHours {
		s.UnreadableHours++
	}
	c.coverage.Add(p.Tags, c.options.Model.Tags())
	c.sizes[min(len(p.Tags), len(c.sizes)-1)]++
	c.countries[p.country.String()]++
	c.scripts[scriptOf(p.Place.Name)]++
	for _, g := range p.gains {
		c.gains[g.tag]++
	}
	for step := 1; step < hundredths && len(p.Completed.Tags) > 0; step++ {
		c.additions[step] += len(p.Completed.At(float64(step) / hundredths))
	}
	if !p.Labelled {
		return nil
	}
	s.Labelled++
	return cmp.Or(c.tally.Add(p.Example, p.Alone), c.test.Add(p.Example))
}

func (c *census) fill(r *Report, completion *eval.Tally) {
	s := &c.summary
	s.Completion, s.Classification = testOf(completion, r.Threshold), testOf(c.tally, r.Threshold)
	for step := 1; step < hundredths; step++ {
		s.AdditionsCurve = append(s.AdditionsCurve, AdditionsAt{float64(step) / hundredths, c.additions[step]})
	}
	for size, name := range []string{"No tags", "1 tag", "2 tags", "3 tags", "4 tags", "5 or more"} {
		s.TagsPerPlace = append(s.TagsPerPlace, Count{name, c.sizes[size]})
	}
	s.Countries, s.Scripts = commonest(c.countries), commonest(c.scripts)

	tags := c.tagRows(completion)
	r.Summary, r.Tags = *s, firstOf(tags, mostTags)
	r.facts.TagsLeftOut = len(tags) - len(r.Tags)
	r.facts.MostlyUnknownTags, r.facts.UsesPredictedTags = c.coverage.Poor(), s.Labelled < s.Rows
}

func ratesOf(scores eval.Scores) eval.Rates {
	return eval.Rates{Precision: scores.Precision, Recall: scores.Recall, F1: scores.F1}
}

// tagRows lists the tags that are stored or predicted, commonest first.
func (c *census) tagRows(completion *eval.Tally) []TagRow {
	byName := map[string]TagRow{}
	for _, scores := range c.tally.Tags(c.options.Threshold) {
		row := TagRow{Stored: scores.Truths}
		if scores.Right+scores.Wrong > 0 {
			row.Precision = &scores.Precision
		}
		if scores.Truths > 0 {
			row.Recall, row.F1 = &scores.Recall, &scores.F1
		}
		byName[scores.Tag] = row
	}
	for _, scores := range completion.Tags(c.options.Threshold) {
		if scores.Right+scores.Wrong > 0 && completion.HasTruths() {
			row := byName[scores.Tag]
			row.AdditionsRight = &scores.Precision
			byName[scores.Tag] = row
		}
	}
	for tag, count := range c.gains {
		row := byName[tag]
		row.Gains = count
		byName[tag] = row
	}
	rows := make([]TagRow, 0, len(byName))
	for tag, row := range byName {
		row.Name = tag
		_, row.InModel = slices.BinarySearch(c.options.Model.Tags(), tag)
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b TagRow) int { return cmp.Or(b.Stored-a.Stored, b.Gains-a.Gains, cmp.Compare(a.Name, b.Name)) })
	return rows
}

func commonest(counts map[string]int) []Count {
	list := make([]Count, 0, len(counts))
	for name, count := range counts {
		list = append(list, Count{name, count})
	}
	slices.SortFunc(list, func(a, b Count) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
	return list
}

var scriptNames = slices.DeleteFunc(slices.Sorted(maps.Keys(unicode.Scripts)), func(name string) bool { return name == "Common" })

// scriptOf goes by the first letter that is not Latin, since names in any script mix in Latin ones.
func scriptOf(name string) string {
	script := "No letters"
	for _, r := range name {
		switch {
		case !unicode.IsLetter(r):
		case unicode.Is(unicode.Latin, r):
			script = "Latin"
		default:
			if i := slices.IndexFunc(scriptNames, func(s string) bool { return unicode.Is(unicode.Scripts[s], r) }); i >= 0 {
				return scriptNames[i]
			}
		}
	}
	return script
}
