// Command regions trains the default network and a plain hashed n-gram network
// without some countries, and scores both on those. See bench/README.md.
package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/train"
)

type options struct {
	Data    string   `required:"" type:"existingdir" help:"Holds food/ and world/, each with train.csv.gz, dev.csv.gz and test.csv.gz."`
	Trials  []string `default:"food,world" enum:"food,world,control" help:"The sets to train on; control is food with no country held out."`
	Systems []string `default:"pgtags,peer" enum:"pgtags,peer" help:"The networks to train."`
	Seed    uint64   `default:"1" help:"The seed of both networks."`
	Python  string   `default:"/opt/peers/bin/python" help:"A Python that has PyTorch."`
}

// score is a system's micro-F1 on one test, at the threshold that is best on its dev rows.
type score struct {
	Epochs    int                `json:"epochs"`
	Threshold float64            `json:"threshold"`
	F1        float64            `json:"f1"`
	Countries map[string]float64 `json:"countries"`
}

func main() {
	var o options
	parser := kong.Parse(&o, kong.Description("Score pgtags and a peer on countries that they were not trained on."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	parser.FatalIfErrorf(err)
}

func (o *options) run(ctx context.Context) error {
	systems := map[string]func(context.Context, *trial) ([]score, error){"pgtags": o.scorePgtags, "peer": o.scorePeer}
	for _, name := range o.Trials {
		t, err := readTrial(ctx, o.Data, name)
		if err != nil {
			return err
		}
		scores := make([][]score, len(t.tests))
		for _, system := range o.Systems {
			results, err := systems[system](ctx, t)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", system, name, err)
			}
			for i, result := range results {
				scores[i] = append(scores[i], result)
			}
		}
		for i, test := range t.tests {
			fmt.Printf("Trial %s: %d training rows, tested on %s.\n\n%s\n", name, len(t.train), test.set, o.tabulate(test.rows, scores[i]))
		}
	}
	return nil
}

func (o *options) scorePgtags(ctx context.Context, t *trial) ([]score, error) {
	m, err := train.Train(ctx, t.train.stream, train.Options{Dev: t.tests[0].dev.stream, Seed: o.Seed})
	if err != nil {
		return nil, err
	}
	var scores []score
	for _, test := range t.tests {
		e, err := eval.Evaluate(ctx, m, test.rows.stream, eval.Options{Dev: test.dev.stream})
		if err != nil {
			return nil, err
		}
		s := score{Epochs: m.Info().Epochs, Threshold: e.Tuned.Threshold, F1: e.Tuned.F1, Countries: map[string]float64{}}
		for _, country := range e.Countries {
			s.Countries[country.Country] = country.F1
		}
		scores = append(scores, s)
	}
	return scores, nil
}

// tabulate has a column for each system.
func (o *options) tabulate(rows places, scores []score) string {
	table := texttable.New(append([]string{"", "Rows"}, o.Systems...)...)
	add := func(label, count, format string, value func(score) float64) {
		cells := []string{label, count}
		for _, s := range scores {
			cells = append(cells, fmt.Sprintf(format, value(s)))
		}
		table.Add(cells...)
	}
	add("Epochs", "", "%.0f", func(s score) float64 { return float64(s.Epochs) })
	add("Threshold", "", "%.2f", func(s score) float64 { return s.Threshold })
	add("Micro-F1", fmt.Sprint(len(rows)), "%.1f", func(s score) float64 { return 100 * s.F1 })
	counts := map[string]int{}
	for _, e := range rows {
		if isHeldOut(e.Place) {
			counts[e.Place.Country().String()]++
		}
	}
	for _, country := range slices.Sorted(maps.Keys(counts)) {
		add("in "+country, fmt.Sprint(counts[country]), "%.1f", func(s score) float64 { return 100 * s.Countries[country] })
	}
	return table.Markdown()
}
