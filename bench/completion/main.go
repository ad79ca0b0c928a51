// Command completion measures what a model adds to places that already have tags, and
// which of their tags it contradicts. It prints Markdown. See docs/internals/model.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

type options struct {
	Model  string   `type:"existingfile" help:"The model, in place of the starter."`
	Dev    string   `type:"existingfile" help:"Places on which to tune the completion test's threshold, in place of the model's own dev rows."`
	Rows   int      `default:"100000" help:"The most rows to read from each file."`
	Sample int      `help:"Also list this many random additions, to be judged."`
	Data   []string `arg:"" type:"existingfile" help:"Places with their tags, which the model was not trained on."`
}

func main() {
	var o options
	parser := kong.Parse(&o, kong.Description("Measure a model's additions and conflicts."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	parser.FatalIfErrorf(err)
}

type bench struct {
	model  *model.Model
	scorer model.Scorer
	places []model.Example
}

func (o *options) run(ctx context.Context) error {
	m, err := model.Starter()
	if o.Model != "" {
		m, err = model.Load(o.Model)
	}
	if err != nil {
		return err
	}
	b := &bench{model: m, scorer: model.NewCPUScorer(m)}
	defer b.scorer.Close()
	for _, path := range o.Data {
		more, err := rig.ReadExamples(ctx, path, rig.Selection{Limit: o.Rows})
		if err != nil {
			return err
		}
		b.places = append(b.places, more...)
	}
	tuned, err := o.tunedThreshold(ctx, b)
	if err != nil {
		return err
	}
	if err := b.completionTest(ctx, tuned); err != nil {
		return err
	}
	if err := b.plantedConflicts(); err != nil {
		return err
	}
	return b.realAdditions(o.Sample)
}

func (o *options) tunedThreshold(ctx context.Context, b *bench) (float64, error) {
	if o.Dev == "" {
		if dev := b.model.Info().Dev; dev != nil && dev.Completion != nil {
			return dev.Completion.TunedThreshold, nil
		}
		return model.DefaultThreshold, nil
	}
	dev, err := rig.ReadExamples(ctx, o.Dev, rig.Selection{Limit: o.Rows})
	if err != nil {
		return 0, err
	}
	tally, err := eval.TallyCompletion(ctx, b.model, b.scorer, rig.Stream(dev))
	return tally.Best().Threshold, err
}

func (b *bench) completionTest(ctx context.Context, tuned float64) error {
	tally, err := eval.TallyCompletion(ctx, b.model, b.scorer, rig.Stream(b.places))
	if err != nil {
		return err
	}
	results := texttable.New("Threshold", "Hidden tags", "Precision", "Recall", "F1")
	for _, threshold := range []float64{model.DefaultThreshold, tuned} {
		s := tally.At(threshold)
		results.Add(fmt.Sprint(s.Threshold), fmt.Sprint(s.Truths), percent(s.Precision), percent(s.Recall), percent(s.F1))
	}
	show(fmt.Sprintf("The completion test on %d places, at the default and the tuned threshold.", len(b.places)), results)
	return nil
}

func show(title string, results *texttable.Table) {
	fmt.Printf("%s\n\n%s\n", title, results.Markdown())
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func share(part, whole int) string { return percent(float64(part) / float64(max(whole, 1))) }
