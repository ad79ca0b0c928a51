package review

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
)

// Options say what to sample.
type Options struct {
	Tags      []string // the model's
	Scorer    model.Scorer
	Groups    *model.Taxonomy // from Model.ForUnlabelled
	Threshold float64
	Size      int // errors to draw; at least 1
	Seed      uint64
}

// A dispute is a place with additions, which its stored tags can only call wrong.
type dispute struct {
	cells map[string]string
	tags  []string
	draws int
}

// Draw samples errors uniformly, and makes a sheet of the places that they fall on.
//
// A place is thus picked in proportion to its errors, which is what makes the mean
// of the paper's m/n a fair estimate of the share of all errors that are right.
func Draw(ctx context.Context, places scored.Source, options Options) (*Sheet, error) {
	random := rand.New(rand.NewPCG(options.Seed, 0))
	drawn := sample.NewLowest[*dispute](options.Size)
	var totals key
	err := scored.Each(ctx, options.Scorer, places, func(row *scored.Row) error {
		confirmed, disputed, err := compare(row, &options)
		totals.predictions += confirmed + len(disputed)
		totals.errors += len(disputed)
		var place *dispute
		for range disputed {
			if lot := random.Float64(); drawn.Wants(lot) {
				if place == nil {
					place = &dispute{cells: cellsOf(&row.Example), tags: disputed}
				}
				drawn.Add(lot, place)
			}
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case totals.predictions == 0:
		return nil, errors.New("there is nothing to review: no place has both stored tags and a prediction")
	case totals.errors == 0:
		return nil, errors.New("there is nothing to review: completion would add nothing to the places that have tags, outside their unlabelled groups")
	}

	var disputes []*dispute
	for _, place := range drawn.Items() {
		if place.draws++; place.draws == 1 {
			disputes = append(disputes, place)
		}
	}
	// Shuffled, the places that a person gets through before stopping are a fair sample too.
	random.Shuffle(len(disputes), func(i, j int) { disputes[i], disputes[j] = disputes[j], disputes[i] })
	return newSheet(disputes, totals), nil
}

// compare counts the stored tags that the model finds unaided, and lists the tags that completion
// would add. It leaves out those on which the stored tags are silent, as an eval.Tally does.
func compare(row *scored.Row, options *Options) (confirmed int, disputed []string, err error) {
	recorded, err := row.Recorded(options.Groups)
	if err != nil || !row.Labelled {
		return 0, nil, err
	}
	for _, predicted := range row.Alone.At(options.Threshold) {
		if slices.Contains(row.Tags, options.Tags[predicted.Tag]) {
			confirmed++
		}
	}
	for _, added := range row.Completed.At(options.Threshold) {
		if tag := options.Tags[added.Tag]; recorded(tag) {
			disputed = append(disputed, tag)
		}
	}
	return confirmed, disputed, nil
}

// cellsOf leaves out the score, which would sway the judge.
func cellsOf(example *model.Example) map[string]string {
	place := &example.Place
	cells := map[string]string{
		nameColumn:    strings.Clone(place.Name),
		storedColumn:  strings.Clone(strings.Join(example.Tags, ", ")),
		countryColumn: place.Country().String(),
		hoursColumn:   strings.Clone(place.Hours),
	}
	if place.HasPosition {
		cells[mapColumn] = fmt.Sprintf("https://www.openstreetmap.org/?mlat=%.5f&mlon=%.5f&zoom=18", place.Lat, place.Lon)
	}
	return cells
}

func newSheet(disputes []*dispute, k key) *Sheet {
	sheet := &Sheet{header: allColumns, columns: map[string]int{}}
	for i, column := range allColumns {
		sheet.columns[column] = i
	}
	for i, place := range disputes {
		for j, tag := range place.tags {
			k.place, k.draws, k.tag, k.tags = i+1, place.draws, j+1, len(place.tags)
			place.cells[predictedColumn], place.cells[keyColumn] = tag, k.String()
			r := &row{key: k}
			for _, column := range allColumns {
				r.cells = append(r.cells, place.cells[column])
			}
			sheet.rows = append(sheet.rows, r)
		}
	}
	return sheet
}
