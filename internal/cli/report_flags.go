package cli

import (
	"context"
	"fmt"
	"math"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
)

// scoringFlags say which places report and review read, and how they score them.
type scoringFlags struct {
	sourceFlags
	storedModelFlag
	deviceFlag
	Threshold float64 `default:"0.5" help:"The lowest score that a tag needs, in hundredths."`
	Seed      uint64  `default:"1" help:"The same seed and data give the same samples."`
}

// Validate is called by kong.
func (f *scoringFlags) Validate() error {
	if t := f.Threshold; !(t >= 0.01 && t <= 0.99) || math.Round(100*t)/100 != t {
		return fmt.Errorf("--threshold must be a whole hundredth from 0.01 to 0.99, not %v", t)
	}
	return f.sourceFlags.Validate()
}

// scoringInputs are the model and the places that scoringFlags name, opened.
type scoringInputs struct {
	model  *model.Model
	scorer model.Scorer
	name   string
	places scored.Source
	id     func() string // of the place last read; nil if there is no such column
}

// openScoring opens the model and the places. They stay open until in is closed.
func (in *inputs) openScoring(ctx context.Context, flags *scoringFlags) (*scoringInputs, error) {
	loaded, err := flags.load(ctx, &flags.sourceFlags)
	if err != nil {
		return nil, err
	}
	scorer, err := flags.scorer(loaded)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, func() { scorer.Close() })
	in.cultures = loaded.OwnCultures()
	rows, err := in.open(ctx, &flags.sourceFlags)
	if err != nil {
		return nil, err
	}
	count := 0
	places := func() (model.Example, bool, error) {
		const rowsPerUpdate = 4096
		count++
		if count%rowsPerUpdate == 0 {
			in.meter.showReading(rows, "scoring "+rows.Name(), count)
		}
		return rows.NextExample()
	}
	opened := &scoringInputs{model: loaded, scorer: scorer, name: rows.Name(), places: places}
	if index := rows.ColumnIndex("id"); index >= 0 {
		opened.id = func() string { return rows.Fields()[index] }
	}
	return opened, nil
}
