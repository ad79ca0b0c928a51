package review

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// ID, if set, gives the key of the place that was last read.
	ID func() string
}

// Proposed is a place, and the tags that a model would add to it.
type Proposed struct {
	model.Example
	// ID is its key in its table, or blank.
	ID     string
	Added  []string
	Scores []float32
}

// A drawnPlace is a place in the sample, with all its additions. draws counts those of them that were drawn.
type drawnPlace struct {
	cells  map[string]string
	tags   []string
	scores []float32
	draws  int
}

// A draw samples additions uniformly, and makes a sheet of the places that they fall on.
//
// A place is thus picked in proportion to its errors, which is what makes the mean
// of the paper's m/n a fair estimate of the share of all errors that are right.
type draw struct {
	random *rand.Rand
	drawn  *sample.Lowest[*drawnPlace]
	totals key
}

func newDraw(size int, seed uint64) *draw {
	return &draw{random: rand.New(rand.NewPCG(seed, 0)), drawn: sample.NewLowest[*drawnPlace](size)}
}

func (d *draw) add(place *Proposed) {
	d.totals.predictions += len(place.Added)
	d.totals.errors += len(place.Added)
	var drawn *drawnPlace
	for range place.Added {
		if sampleKey := d.random.Float64(); d.drawn.Wants(sampleKey) {
			if drawn == nil {
				drawn = &drawnPlace{cells: cellsOf(place), tags: place.Added, scores: place.Scores}
			}
			d.drawn.Add(sampleKey, drawn)
		}
	}
}

func (d *draw) sheet() *Sheet {
	var places []*drawnPlace
	for _, place := range d.drawn.Items() {
		place.draws++
		if place.draws == 1 {
			places = append(places, place)
		}
	}
	// Shuffled, the places that a person gets through before stopping are a fair sample too.
	d.random.Shuffle(len(places), func(i, j int) { places[i], places[j] = places[j], places[i] })
	return newSheet(places, d.totals)
}

// Draw makes a sheet of the tags that a model would add to places.
func Draw(ctx context.Context, places scored.Source, options Options) (*Sheet, error) {
	d := newDraw(options.Size, options.Seed)
	err := scored.Each(ctx, options.Scorer, places, options.ID, func(row *scored.Row) error {
		confirmed, place, err := compare(row, &options)
		d.totals.predictions += confirmed
		d.add(&place)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case d.totals.errors == 0:
		return nil, errors.New("there is nothing to review: completion would add nothing to the places, outside their unlabelled groups")
	}
	return d.sheet(), nil
}

// DrawProposed makes a sheet of tags that have been proposed already. next ends with io.EOF.
func DrawProposed(next func() (Proposed, error), size int, seed uint64) (*Sheet, error) {
	for d := newDraw(size, seed); ; {
		switch place, err := next(); {
		case errors.Is(err, io.EOF) && d.totals.errors == 0:
			return nil, errors.New(`there is nothing to review: no proposal awaits a verdict. "pgtags backfill --suggest" makes some`)
		case errors.Is(err, io.EOF):
			return d.sheet(), nil
		case err != nil:
			return nil, err
		default:
			d.add(&place)
		}
	}
}

// compare counts the stored tags that the model finds unaided, and lists the tags that completion would add. Like
// an eval.Tally, it leaves out additions in the place's unlabelled groups.
func compare(row *scored.Row, options *Options) (confirmed int, place Proposed, err error) {
	place.Example, place.ID = row.Example, row.ID
	recorded, err := row.Recorded(options.Groups)
	if err != nil {
		return 0, place, err
	}
	for _, predicted := range row.Alone.At(options.Threshold) {
		if slices.Contains(row.Tags, options.Tags[predicted.Tag]) {
			confirmed++
		}
	}
	for _, added := range row.Completed.At(options.Threshold) {
		if tag := options.Tags[added.Tag]; recorded(tag) {
			place.Added, place.Scores = append(place.Added, tag), append(place.Scores, added.Score)
		}
	}
	return confirmed, place, nil
}

func cellsOf(example *Proposed) map[string]string {
	place := &example.Place
	cells := map[string]string{
		nameColumn:    strings.Clone(place.Name),
		storedColumn:  strings.Clone(strings.Join(example.Tags, ", ")),
		countryColumn: place.Country().String(),
		hoursColumn:   strings.Clone(place.Hours),
	}
	if example.ID != "" {
		cells[idColumn] = idMark + example.ID
	}
	if place.HasPosition {
		cells[mapColumn] = fmt.Sprintf("https://www.openstreetmap.org/?mlat=%.5f&mlon=%.5f&zoom=18", place.Lat, place.Lon)
	}
	return cells
}

func newSheet(places []*drawnPlace, k key) *Sheet {
	sheet := &Sheet{header: allColumns, columns: map[string]int{}}
	for i, column := range allColumns {
		sheet.columns[column] = i
	}
	for i, place := range places {
		for j, tag := range place.tags {
			k.place, k.draws, k.tag, k.tags = i+1, place.draws, j+1, len(place.tags)
			place.cells[predictedColumn], place.cells[keyColumn] = tag, k.String()
			place.cells[scoreColumn] = fmt.Sprintf("%.3f", place.scores[j])
			r := &row{key: k}
			for _, column := range allColumns {
				r.cells = append(r.cells, place.cells[column])
			}
			sheet.rows = append(sheet.rows, r)
		}
	}
	return sheet
}
