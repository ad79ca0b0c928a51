package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/vectorize"
)

type culturesCommand struct {
	storedModelFlag
	sourceFlags
	Cultures  []string `placeholder:"CULTURE" help:"The cultures to compare. By default the eight with most places: the model's own if it has any, or else countries."`
	Threshold float64  `default:"0.5" help:"The lowest score that a tag needs, from 0.01 to 1."`
	Sample    uint32   `default:"50000" placeholder:"N" help:"Use a random sample of this many places."`
	Top       uint     `default:"20" placeholder:"N" help:"How many tags to list; 0 is all. JSON has all."`
	JSON      bool     `help:"Print the table as JSON, with fractions of 1."`
}

// Validate is called by kong.
func (c *culturesCommand) Validate() error {
	switch {
	case len(c.Cultures) == 1:
		return errors.New("--cultures takes two different cultures or more, such as JP,FR")
	case c.Sample == 0:
		return errors.New("--sample must be 1 or more")
	}
	return cmp.Or(checkThreshold(c.Threshold, 0.01), c.sourceFlags.Validate())
}

func (c *culturesCommand) Run(ctx context.Context, streams Streams) error {
	loaded, err := c.load(ctx, &c.sourceFlags)
	if err != nil {
		return err
	}
	in := newInputs(streams)
	defer in.close()
	in.cultures = loaded.OwnCultures()
	rows, err := in.open(ctx, &c.sourceFlags)
	if err != nil {
		return err
	}
	places, err := samplePlaces(rows, int(c.Sample))
	if err != nil {
		return err
	}
	cultures := c.Cultures
	if len(cultures) == 0 {
		cultures = insight.CommonCultures(loaded, places, 8)
	}
	if len(cultures) < 2 {
		return errors.New("the places are not from two cultures or more that the model has learnt; name some, as in --cultures JP,FR")
	}
	scorer := model.NewCPUScorer(loaded)
	defer scorer.Close()
	result, err := insight.CompareCultures(ctx, loaded, scorer, places, cultures, c.Threshold)
	if input, ok := errors.AsType[*vectorize.InputError](err); ok {
		return fmt.Errorf("--cultures: %w. %s", err, input.Hint)
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(streams.Out, result)
	}
	_, err = io.WriteString(streams.Out, culturesText(result, int(c.Top)))
	return err
}

// samplePlaces draws the same sample of the places with a name each time.
func samplePlaces(rows *table.Reader, size int) ([]vectorize.Place, error) {
	random, kept := rand.New(rand.NewPCG(1, 0)), sample.NewLowest[vectorize.Place](size)
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if place, key := row.Place, random.Float64(); !place.Blank() && kept.Wants(key) {
			kept.Add(key, place.Clone())
		}
	}
	places := kept.Items()
	if len(places) == 0 {
		return nil, fmt.Errorf("%s has no places with a name", rows.Name())
	}
	return places, nil
}

func culturesText(result insight.CultureTable, top int) string {
	header := []string{"tag"}
	for _, culture := range result.Cultures {
		header = append(header, culture+"  ")
	}
	shares := texttable.New(header...)
	for i, row := range result.Rows {
		if i == top && top > 0 {
			break
		}
		cells := []string{row.Tag}
		for _, cell := range row.Cells {
			cells = append(cells, fmt.Sprintf("%.2f %c", 100*cell.Share, "- +"[cell.Mark+1]))
		}
		shares.Add(cells...)
	}
	return fmt.Sprintf("The percentage of %s that get each tag at threshold %v, in each culture.\n\n%s\n+ is higher and - is lower. %s\n",
		countOf(result.Places, "place"), result.Threshold, shares.Text(), insight.CultureTest)
}
