// Command behaviour checks that a model of the starter's tags is calibrated, and
// that culture and hours move the tags that they should and no others. It prints
// Markdown, and fails if a check does. For a model with cultures of its own it checks those
// instead of the starter's words. See docs/internals/evaluation.md.
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

type options struct {
	Model  string   `type:"existingfile" help:"The model, in place of the starter."`
	Brands string   `type:"existingfile" help:"The brands that the model was taught, to check that it knows them."`
	Data   []string `required:"" type:"existingfile" help:"Labelled places from around the world, which the model was not trained on."`
}

func main() {
	var o options
	parser := kong.Parse(&o, kong.Description("Check a model's calibration, and how it uses culture and hours."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	parser.FatalIfErrorf(err)
}

// checker prints the checks of one model, and counts those that fail.
type checker struct {
	model    *model.Model
	scorer   model.Scorer
	places   []model.Example
	failures int
}

func (o *options) run(ctx context.Context) error {
	m, err := model.Starter()
	if o.Model != "" {
		m, err = model.Load(o.Model)
	}
	if err != nil {
		return err
	}
	c := &checker{model: m, scorer: model.NewCPUScorer(m)}
	defer c.scorer.Close()
	for _, path := range o.Data {
		places, err := rig.ReadExamples(ctx, path, rig.Selection{Cultures: m.OwnCultures()})
		if err != nil {
			return err
		}
		c.places = append(c.places, places...)
	}
	tally, err := eval.TallyExamples(ctx, m, c.scorer, rig.Stream(c.places))
	if err != nil {
		return err
	}
	best := tally.Best()
	fmt.Printf("Micro-F1 is %s at the model's threshold, and %s at best.\n", percent(tally.At(m.Info().Threshold).F1), percent(best.F1))
	c.checkCalibration(tally.Calibration())
	checks := []func() error{c.checkGaps, c.checkChain, c.checkSteadiness, c.checkPosition, c.checkMarks}
	if m.ReadsOwnCultures() {
		checks = []func() error{c.checkOwnCultures}
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	if o.Brands != "" {
		if err := c.checkBrands(ctx, o.Brands); err != nil {
			return err
		}
	}
	if c.failures > 0 {
		return fmt.Errorf("%d checks failed", c.failures)
	}
	return nil
}

func (c *checker) checkCalibration(bins []eval.CalibrationBin) {
	const tolerance = 0.05
	results := texttable.New("Score", "Tags", "Mean score", "Right", "Check")
	for _, bin := range bins {
		results.Add(fmt.Sprintf("%.2f to %.2f", bin.From, bin.To), strconv.Itoa(bin.Predictions), percent(bin.MeanScore),
			percent(bin.ShareRight), c.verdict(math.Abs(bin.MeanScore-bin.ShareRight) <= tolerance))
	}
	show("Calibration: the share that is right is within 5 points of the mean score.", results)
}

func (c *checker) verdict(passed bool) string {
	if passed {
		return "ok"
	}
	c.failures++
	return "FAILED"
}

func show(rule string, results *texttable.Table) { fmt.Printf("\n%s\n\n%s", rule, results.Markdown()) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func mentions(e *model.Example, word string) bool {
	return strings.Contains(strings.ToLower(e.Place.Name), word)
}
