// Command regions trains this pgtags and an earlier one without some countries, and scores
// both on those. It prints Markdown. See bench/README.md.
package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
)

type options struct {
	Data    string `required:"" type:"existingdir" help:"Holds world/, wide/ and vocabulary/."`
	Release string `required:"" type:"existingfile" help:"The program of the first release."`
	Split   string `default:"test" enum:"dev,test" help:"The rows to score."`
}

func main() {
	var o options
	parser := kong.Parse(&o, kong.Description("Score pgtags and its first release on countries that they were not trained on."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	parser.FatalIfErrorf(err)
}

func (o *options) run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "pgtags-regions")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	places := []part{{"world/train", 600_000}, {"wide/train", 430_000}, {"vocabulary/frequent-names", 0}}
	brands, words := part{"vocabulary/brands", 0}, part{"vocabulary/kinds", 0}
	for name, parts := range map[string][]part{
		"places.csv": places, "brands.csv": {brands}, "words.csv": {words}, "all.csv": append(places, brands, words),
		"dev.csv": {{"world/dev", 30_000}, {"wide/dev", 20_000}},
	} {
		if err := o.extract(filepath.Join(dir, name), false, parts...); err != nil {
			return err
		}
	}
	heldOutPath := filepath.Join(dir, "held-out.csv")
	if err := o.extract(heldOutPath, true, part{"world/" + o.Split, 0}, part{"wide/" + o.Split, 0}); err != nil {
		return err
	}
	scored, err := rig.ReadExamples(ctx, heldOutPath, rig.Selection{})
	if err != nil {
		return err
	}
	program, err := rig.Build(ctx, dir)
	if err != nil {
		return err
	}
	results := texttable.New(append([]string{"", "Threshold", "Micro-F1", "Worst calibration"}, heldOut...)...)
	for _, system := range []struct {
		name    string
		command []string
	}{
		{"This pgtags", []string{program, "train", "--data=places.csv", "--brands=brands.csv", "--words=words.csv"}},
		{"The first release", []string{o.Release, "train", "--data=all.csv"}},
	} {
		m, err := train(ctx, dir, system.command)
		if err != nil {
			return fmt.Errorf("%s: %w", system.name, err)
		}
		cells, err := score(ctx, m, scored)
		if err != nil {
			return err
		}
		results.Add(append([]string{system.name}, cells...)...)
	}
	fmt.Printf("On %d places of the countries that were held out.\n\n%s", len(scored), results.Markdown())
	return nil
}

func train(ctx context.Context, dir string, arguments []string) (*model.Model, error) {
	command := exec.CommandContext(ctx, arguments[0], append(arguments[1:], "--dev=dev.csv", "--out=model.pgtags")...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	return model.Load(filepath.Join(dir, "model.pgtags"))
}

// score uses the threshold that was best in the countries that the model knows.
func score(ctx context.Context, m *model.Model, places []model.Example) ([]string, error) {
	e, err := eval.Evaluate(ctx, m, rig.Stream(places), eval.Options{})
	if err != nil {
		return nil, err
	}
	worst := 0.0
	for _, bin := range e.Calibration {
		worst = max(worst, math.Abs(bin.MeanScore-bin.ShareRight))
	}
	cells := []string{fmt.Sprintf("%.2f", e.Tuned.Threshold), fmt.Sprintf("%.1f", 100*e.Tuned.F1), fmt.Sprintf("%.3f", worst)}
	byCountry := map[string]float64{}
	for _, country := range e.Countries {
		byCountry[country.Country] = country.F1
	}
	for _, code := range heldOut {
		cells = append(cells, fmt.Sprintf("%.1f", 100*byCountry[code]))
	}
	return cells, nil
}
