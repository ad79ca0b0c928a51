package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/experiment"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/train"
)

type experimentCommand struct {
	Run    experimentRunCommand    `cmd:"" default:"withargs" help:"Train and score architectures several times each, and print the tables."`
	Tables experimentTablesCommand `cmd:"" help:"Print the tables of the runs that have finished."`
	Split  experimentSplitCommand  `cmd:"" help:"Write a stratified 70/20/10 split as train.csv, dev.csv and test.csv."`
}

type experimentTablesCommand struct {
	Dir      string `required:"" placeholder:"DIR" help:"Where the result of each run is kept."`
	Baseline string `placeholder:"NAME" help:"The architecture over which tags gain. By default base, if it has run."`
	JSON     bool   `help:"Print JSON, with fractions of 1, in place of Markdown."`
}

func (c *experimentTablesCommand) Run(streams Streams) error {
	results, err := experiment.ReadResults(c.Dir)
	if err != nil {
		return err
	}
	tables, err := experiment.NewTables(results, c.Baseline)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Dir, err)
	}
	if c.JSON {
		return printJSON(streams.Out, tables)
	}
	_, err = io.WriteString(streams.Out, tables.Markdown())
	return err
}

type experimentRunCommand struct {
	sourceFlags
	Dev  string `and:"splits" placeholder:"FILE" help:"The dev part, if --data is only the training part."`
	Test string `and:"splits" placeholder:"FILE" help:"The test part, if --data is only the training part."`
	experimentTablesCommand
	Arch      []string `placeholder:"NAME" help:"The architectures, as for train. By default all."`
	Runs      uint8    `default:"3" help:"Runs of each architecture."`
	TrainRows uint32   `placeholder:"N" help:"Train on a random sample of this many rows."`
	Epochs    uint16   `placeholder:"N" help:"As for train."`
	Batch     uint16   `placeholder:"N" help:"As for train."`
	Seed      uint64   `default:"1" help:"Decides the split and the sample."`
}

// Validate is called by kong.
func (c *experimentRunCommand) Validate() error {
	for _, name := range append(slices.Clone(c.Arch), c.Baseline) {
		if name != "" && !slices.Contains(model.Architectures(), name) {
			return fmt.Errorf("there is no architecture %q; there are %s", name, strings.Join(model.Architectures(), ", "))
		}
	}
	if c.Runs == 0 {
		return errors.New("--runs must be 1 or more")
	}
	return c.sourceFlags.Validate()
}

func (c *experimentRunCommand) Run(ctx context.Context, streams Streams) error {
	in := newInputs(streams)
	defer in.close()
	splits, err := c.readSplits(ctx, in)
	if err != nil {
		return err
	}
	if c.TrainRows > 0 {
		splits.LimitTrain(int(c.TrainRows), c.Seed)
	}
	plan := experiment.Plan{
		Dir: c.Dir, Architectures: c.Arch, Runs: int(c.Runs),
		Settings: experiment.Settings{Epochs: int(c.Epochs), BatchSize: int(c.Batch)},
		Progress: func(p train.Progress) { showEpoch(in.meter, p) },
		Started:  func(run string) { in.meter.printf("run %s\n", run) },
		Finished: func(r *experiment.Result) {
			in.meter.printf("micro-F1 on test: %s at 0.5, %s tuned\n", percent(r.Evaluation.Default.F1), percent(r.Evaluation.Tuned.F1))
		},
	}
	if len(c.Arch) == 0 {
		plan.Architectures = model.Architectures()
	}
	if err := plan.Run(ctx, &splits); err != nil {
		return err
	}
	return c.experimentTablesCommand.Run(streams)
}

func (c *experimentRunCommand) readSplits(ctx context.Context, in *inputs) (splits experiment.Splits, err error) {
	data, dev, err := in.labelled(ctx, &dataFlags{sourceFlags: c.sourceFlags, Dev: c.Dev})
	if err != nil {
		return splits, err
	}
	if c.Test == "" {
		all, err := experiment.Collect(data)
		return experiment.Split(all, c.Seed), err
	}
	test, err := in.fileExamples(ctx, c.Test)
	if err != nil {
		return splits, err
	}
	requireSharedTags(&data, &dev, &test)
	for part, stream := range []model.Examples{experiment.Train: data, experiment.Dev: dev, experiment.Test: test} {
		if splits[part], err = experiment.Collect(stream); err != nil {
			return splits, err
		}
	}
	return splits, nil
}
