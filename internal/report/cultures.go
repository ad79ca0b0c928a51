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

// population is a uniform sample of the places with a name.
type population struct{ places *sample.Lowest[*keptPlace] }

func newPopulation() population { return population{sample.NewLowest[*keptPlace](wordSample)} }

func (e population) add(p *place) {
	if !p.Place.Blank() && e.places.Wants(p.lot) {
		e.places.Add(p.lot, p.keep())
	}
}

func (e population) fill(ctx context.Context, r *Report, options *Options) (err error) {
	kept := e.places.Items()
	r.Words, r.facts.WordSample, r.facts.LeastWithWord = countWords(kept), len(kept), leastWithWord

	places := inputsOf(firstOf(kept, cultureSample))
	cultures := insight.CommonCultures(options.Model, places, mostCultures)
	// Data from few countries is also seen through the eyes of some others.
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
