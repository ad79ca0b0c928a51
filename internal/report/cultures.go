package report

import (
	"context"
	"slices"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize/geo"
)

const (
	wordSample    = 400_000
	cultureSample = 20_000
	mostCultures  = 8
)

// Cultures is the poster's table, with only the tags that depend on culture.
type Cultures = insight.CultureTable

// namedSample is a uniform sample of the places with a name.
type namedSample struct{ places *sample.Lowest[*keptPlace] }

func newNamedSample() namedSample { return namedSample{sample.NewLowest[*keptPlace](wordSample)} }

func (s namedSample) add(p *place) {
	if !p.Place.Blank() && s.places.Wants(p.sampleKey) {
		s.places.Add(p.sampleKey, p.keep())
	}
}

func (s namedSample) fill(ctx context.Context, r *Report, options *Options) (err error) {
	kept := s.places.Items()
	r.Words, r.facts.WordSample, r.facts.LeastWithWord = countWords(kept), len(kept), leastWithWord

	places := inputsOf(firstOf(kept, cultureSample))
	cultures := insight.CommonCultures(options.Model, places, mostCultures)
	// Add some large countries, so that data from one or two still has cultures to compare.
	for _, code := range []string{"US", "JP", "FR", "BR", "DE", "IT"} {
		if !options.Model.ReadsOwnCultures() && slices.Contains(options.Model.Cultures(), geo.CountryOfCulture(code)) && !slices.Contains(cultures, code) {
			cultures = append(cultures, code)
		}
	}
	if len(cultures) < 2 {
		r.Cultures = Cultures{Cultures: []string{}, Rows: []insight.CultureRow{}}
		return nil
	}
	r.Cultures, err = insight.CompareCultures(ctx, options.Model, options.Scorer, places, firstOf(cultures, mostCultures), r.Threshold)
	r.Cultures.Rows = slices.DeleteFunc(r.Cultures.Rows, func(row insight.CultureRow) bool {
		return !slices.ContainsFunc(row.Cells, func(cell insight.CultureCell) bool { return cell.Mark != 0 })
	})
	r.facts.CultureTest = insight.CultureTest
	return err
}
