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
	Rows          int          `json:"rows"`
	WithHours     int          `json:"withHours"`
	WithPosition  int          `json:"withPosition"`
	StoredTags    int          `json:"storedTags"`
	Additions     int          `json:"additions"`
	PlacesGaining int          `json:"placesGaining"`
	Scores        eval.Rates   `json:"scores"`
	Curve         []CurvePoint `json:"curve"`
	TagsPerPlace  []Count      `json:"tagsPerPlace"`
	Countries     []Count      `json:"countries"`
	Scripts       []Count      `json:"scripts"`

	Labelled        int `json:"-"`
	UnreadableHours int `json:"-"`
}

// Count is a number of places.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// CurvePoint is what one threshold would do.
type CurvePoint struct {
	Threshold float64 `json:"threshold"`
	Additions int     `json:"additions"`
	eval.Rates
}

// TagRow is one tag. A rate is nil if it would divide by zero.
type TagRow struct {
	Name      string   `json:"name"`
	InModel   bool     `json:"inModel"`
	Stored    int      `json:"stored"`
	Gains     int      `json:"gains"`
	Precision *float64 `json:"precision"`
	Recall    *float64 `json:"recall"`
	F1        *float64 `json:"f1"`
}

const hundredths = 100

type census struct {
	options                   *Options
	summary                   Summary
	tally                     *eval.Tally
	coverage                  scored.Coverage
	additions                 [hundredths + 1]int // by the hundredth that the score reaches
	sizes                     [6]int              // the last stands for that many or more
	countries, scripts, gains map[string]int
}

func newCensus(options *Options) *census {
	return &census{
		options: options, tally: eval.NewTally(options.Model),
		countries: map[string]int{}, scripts: map[string]int{}, gains: map[string]int{},
	}
}

func (c *census) add(p *place) error {
	s := &c.summary
	s.Rows++
	s.StoredTags += len(p.Tags)
	s.Additions += len(p.gains)
	s.PlacesGaining += min(len(p.gains), 1)
	if p.Place.HasPosition {
		s.WithPosition++
	}
	if p.Answer.UnreadableHours {
		s.UnreadableHours++
	}
	c.coverage.Add(p.Tags, c.options.Model.Tags())
	c.sizes[min(len(p.Tags), len(c.sizes)-1)]++
	c.countries[p.country.String()]++
	c.scripts[scriptOf(p.Place.Name)]++
	for _, g := range p.gains {
		c.gains[g.tag]++
	}
	for _, predicted := range p.Answer.Tags {
		if !slices.Contains(p.Tags, c.options.Model.Tags()[predicted.Tag]) {
			c.additions[int(float64(predicted.Score)*hundredths)]++
		}
	}
	if !p.Labelled {
		return nil
	}
	s.Labelled++
	return c.tally.Add(p.Example, p.Answer)
}

func (c *census) fill(r *Report) {
	s := &c.summary
	s.Scores = ratesOf(c.tally.At(r.Threshold))
	for i, scores := range c.tally.Curve() {
		point := CurvePoint{Threshold: scores.Threshold, Rates: ratesOf(scores)}
		for _, count := range c.additions[i+1:] {
			point.Additions += count
		}
		s.Curve = append(s.Curve, point)
	}
	for size, name := range []string{"No tags", "1 tag", "2 tags", "3 tags", "4 tags", "5 or more"} {
		s.TagsPerPlace = append(s.TagsPerPlace, Count{name, c.sizes[size]})
	}
	s.Countries, s.Scripts = commonest(c.countries), commonest(c.scripts)

	tags := c.tagRows()
	r.Summary, r.Tags = *s, firstOf(tags, mostTags)
	r.facts.TagsLeftOut = len(tags) - len(r.Tags)
	r.facts.MostlyUnknownTags, r.facts.UsesPredictedTags = c.coverage.Poor(), s.Labelled < s.Rows
}

func ratesOf(scores eval.Scores) eval.Rates {
	return eval.Rates{Precision: scores.Precision, Recall: scores.Recall, F1: scores.F1}
}

// tagRows lists the tags that are stored or predicted, commonest first.
func (c *census) tagRows() []TagRow {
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
