package report

import (
	"cmp"
	"maps"
	"slices"
	"unicode"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model/eval"
)

// mostTags bounds the page for a column of free-form tags. A tag that some place would gain is always listed.
const mostTags = 2000

// Summary counts every row.
type Summary struct {
	Rows          int   `json:"rows"`
	WithHours     int   `json:"withHours"`
	WithPosition  int   `json:"withPosition"`
	StoredTags    int   `json:"storedTags"`
	Additions     Curve `json:"additions,omitempty"`
	PlacesGaining Curve `json:"placesGaining,omitempty"`
	FirstTags     Curve `json:"firstTags,omitempty"` // the additions to places that have no tags
	// Completion is the test that hides some stored tags, and Classification the one that hides all.
	// Each is nil if it had no tag to hide.
	Completion     *Test   `json:"completion"`
	Classification *Test   `json:"classification"`
	TagsPerPlace   []Count `json:"tagsPerPlace"`
	Countries      []Count `json:"countries"`
	Scripts        []Count `json:"scripts"`

	Labelled        int `json:"-"`
	UnreadableHours int `json:"-"`
}

// Count is a number of places.
type Count struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

// TagRow is one tag.
type TagRow struct {
	Name    string `json:"name"`
	InModel bool   `json:"inModel"`
	Stored  int    `json:"stored"`
	Gains   Curve  `json:"gains,omitempty"`
	// Each test is nil if the tag had no part in it.
	Completion     *Test `json:"completion,omitempty"`
	Classification *Test `json:"classification,omitempty"`

	// Holders is a sample of the places that have the tag and a position, as indexes into [Places].
	Holders []int `json:"holders,omitempty"`
	// Candidates is a sample of those that would gain it at some threshold. Scores are theirs, in thousandths.
	Candidates []int `json:"candidates,omitempty"`
	Scores     []int `json:"scores,omitempty"`
}

// summaryCounter counts every row, for the summary and the table of tags.
type summaryCounter struct {
	options            *Options
	summary            Summary
	tally              *eval.Tally
	test               *eval.CompletionTest
	coverage           scored.Coverage
	gains              []Curve // by the model's tag
	sizes              [6]int  // the last stands for that many or more
	countries, scripts map[string]int
}

func newSummaryCounter(options *Options) *summaryCounter {
	return &summaryCounter{
		options: options, tally: eval.NewTally(options.Model), test: eval.NewCompletionTest(eval.NewTally(options.Model), options.Scorer),
		countries: map[string]int{}, scripts: map[string]int{}, gains: make([]Curve, len(options.Model.Tags())),
	}
}

func (c *summaryCounter) add(p *place) error {
	s := &c.summary
	s.Rows++
	s.StoredTags += len(p.Tags)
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
	c.countAdditions(p)
	if !p.Labelled {
		return nil
	}
	s.Labelled++
	return cmp.Or(c.tally.Add(p.Example, p.Alone), c.test.Add(p.Example))
}

func (c *summaryCounter) countAdditions(p *place) {
	for step := c.options.lowestStep(); step < steps && len(p.Completed.Tags) > 0; step++ {
		added := p.Completed.At(thresholdOf(step))
		c.summary.Additions.add(step, len(added))
		c.summary.PlacesGaining.add(step, min(len(added), 1))
		if len(p.Tags) == 0 {
			c.summary.FirstTags.add(step, len(added))
		}
		for _, tag := range added {
			c.gains[tag.Tag].add(step, 1)
		}
	}
}

func (c *summaryCounter) fill(r *Report, completion *eval.Tally) {
	s := &c.summary
	var completionOf, classificationOf map[string]*Test
	s.Completion, completionOf = testsOf(completion, r.LowestStep)
	s.Classification, classificationOf = testsOf(c.tally, r.LowestStep)
	for size, name := range []string{"No tags", "1 tag", "2 tags", "3 tags", "4 tags", "5 or more"} {
		s.TagsPerPlace = append(s.TagsPerPlace, Count{name, c.sizes[size]})
	}
	s.Countries, s.Scripts = commonest(c.countries), commonest(c.scripts)

	r.Summary, r.Tags = *s, []TagRow{}
	for i, tag := range c.tagRows(completionOf, classificationOf) {
		if i < mostTags || len(tag.Gains) > 0 {
			r.Tags = append(r.Tags, tag)
		} else {
			r.facts.TagsLeftOut++
		}
	}
	r.facts.MostlyUnknownTags, r.facts.UsesPredictedTags = c.coverage.Poor(), s.Labelled < s.Rows
}

// tagRows lists the tags that are stored or would be gained, commonest first.
func (c *summaryCounter) tagRows(completion, classification map[string]*Test) []TagRow {
	byName := map[string]TagRow{}
	for tag, test := range classification {
		if test.Truths > 0 {
			byName[tag] = TagRow{Stored: test.Truths}
		}
	}
	for i, tag := range c.options.Model.Tags() {
		if row := byName[tag]; row.Stored > 0 || len(c.gains[i]) > 0 {
			byName[tag] = TagRow{Stored: row.Stored, InModel: true, Gains: c.gains[i]}
		}
	}
	rows := make([]TagRow, 0, len(byName))
	for tag, row := range byName {
		row.Name, row.Completion, row.Classification = tag, completion[tag], classification[tag]
		rows = append(rows, row)
	}
	threshold := c.options.Threshold
	slices.SortFunc(rows, func(a, b TagRow) int {
		return cmp.Or(b.Stored-a.Stored, b.Gains.At(threshold)-a.Gains.At(threshold), cmp.Compare(a.Name, b.Name))
	})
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
