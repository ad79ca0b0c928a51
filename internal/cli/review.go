package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"al.essio.dev/pkg/shellescape"
	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/review"
	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
)

type reviewCommand struct {
	scoringFlags
	Apply  string `placeholder:"TABLE" env:"-" help:"Accept and reject tags in this table, by the sheet's verdicts."`
	Sheet  string `default:"review.csv" placeholder:"FILE" help:"The sample and its verdicts (${default}). --table, --data or --query makes a new one."`
	Sample int    `default:"100" help:"How many additions to draw for a new sheet (${default})."`
	Ask    bool   `help:"Ask at a prompt for the verdicts that the sheet lacks, and save each one."`
	JSON   bool   `help:"Print the result as JSON, with shares as fractions of 1."`
}

// draws reports whether the command makes a new sheet.
func (c *reviewCommand) draws() bool { return c.given() }

// Validate is called by kong.
func (c *reviewCommand) Validate(parsed *kong.Context) error {
	const largestSample = 1_000_000
	switch {
	case c.Sample < 1 || c.Sample > largestSample:
		return fmt.Errorf("--sample must be from 1 to %d, not %d", largestSample, c.Sample)
	case c.Ask && c.readsStandardInput():
		return errors.New("--ask needs standard input for the answers, so --data cannot use it")
	case c.Apply != "" && c.draws() && !c.Ask:
		return errors.New("a new sheet has no verdicts to apply: judge it first, or add --ask")
	case c.Table != "" && (len(c.Data) > 0 || c.Query != ""):
		return errors.New("give either --data FILE or --query SQL or --table NAME")
	case c.Table == "" && c.draws():
		scoring := c.scoringFlags
		scoring.junctionFlags = junctionFlags{} // they are for --apply
		return scoring.Validate()
	}
	// kong's path has only the flags that were typed, so variables such as PGTAGS_MODEL may stay set.
	for _, step := range parsed.Path {
		if c.Table != "" && step.Flag != nil && (step.Flag.Name == "threshold" || step.Flag.Name == "model") {
			return fmt.Errorf("--table draws what has been proposed, so give --%s to backfill --suggest instead", step.Flag.Name)
		}
		if c.Table == "" && step.Flag != nil && slices.Contains([]string{"sample", "threshold", "seed", "model"}, step.Flag.Name) {
			return fmt.Errorf("--%s cannot change a sheet that has been drawn: leave it out, or draw a new one with --data or --query", step.Flag.Name)
		}
	}
	return nil
}

func (c *reviewCommand) Run(ctx context.Context, streams Streams) error {
	if c.Apply != "" && !c.Ask {
		return c.apply(ctx, streams)
	}
	open := c.read
	if c.draws() {
		open = c.draw
	}
	sheet, err := open(ctx, streams)
	if err != nil {
		return err
	}
	if c.Ask {
		if err := c.ask(ctx, streams, sheet); err != nil {
			return err
		}
	}
	if c.Apply != "" {
		return c.apply(ctx, streams)
	}
	result := sheet.Project()
	if c.JSON {
		return printJSON(streams.Out, result)
	}
	text := result.String()
	if result.Unanswered > 0 {
		command := "pgtags review --sheet " + shellescape.Quote(c.Sheet)
		if c.Table != "" {
			command += " --apply " + shellescape.Quote(c.Table)
		}
		text += fmt.Sprintf("\nThe sheet has a row for each addition to those places, and lacks %s.\n", countOf(result.Unanswered, "verdict"))
		text += fmt.Sprintf("To judge at a prompt: %s --ask\nOr fill in the verdict column with yes or no, and then: %s\n", command, command)
	}
	_, err = io.WriteString(streams.Out, text)
	return err
}

// ask stops rather than save over verdicts that a spreadsheet or another prompt has saved meanwhile.
func (c *reviewCommand) ask(ctx context.Context, streams Streams, sheet *review.Sheet) error {
	saved, err := os.ReadFile(c.Sheet)
	if err != nil {
		return err
	}
	defer fmt.Fprint(streams.Err, "\n\n")
	return sheet.Ask(ctx, streams.In, streams.Err, func() error {
		if now, err := os.ReadFile(c.Sheet); err == nil && !bytes.Equal(now, saved) {
			return fmt.Errorf("another program has changed %s, so the last verdict was not saved: run pgtags review --ask again", c.Sheet)
		}
		saved = sheet.CSV()
		return writeOutput(c.Sheet, saved)
	})
}

func (c *reviewCommand) read(ctx context.Context, _ Streams) (*review.Sheet, error) {
	file, err := os.Open(c.Sheet)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no sheet %s: give --table NAME, --data FILE or --query SQL to make one", c.Sheet)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return review.Read(ctx, c.Sheet, file)
}

func (c *reviewCommand) draw(ctx context.Context, streams Streams) (*review.Sheet, error) {
	if _, err := os.Stat(c.Sheet); err == nil {
		return nil, fmt.Errorf("%s exists, and may hold verdicts: leave out --table, --data and --query to go on with it, or give another --sheet", c.Sheet)
	}
	if err := checkOutput(c.Sheet); err != nil {
		return nil, fmt.Errorf("--sheet %s: %w", c.Sheet, err)
	}
	in := newInputs(streams)
	defer in.close()
	sample := c.drawFromModel
	if c.Table != "" {
		sample = c.drawFromTable
	}
	sheet, err := sample(ctx, in)
	if err != nil {
		return nil, err
	}
	return sheet, writeOutput(c.Sheet, sheet.CSV())
}

// drawFromModel samples the tags that the model would add to the places of --data or --query.
func (c *reviewCommand) drawFromModel(ctx context.Context, in *inputs) (*review.Sheet, error) {
	opened, err := in.openScoring(ctx, &c.scoringFlags)
	if err != nil {
		return nil, err
	}
	var coverage scored.Coverage
	places := func() (model.Example, bool, error) {
		example, labelled, err := opened.places()
		coverage.Add(example.Tags, opened.model.Tags())
		return example, labelled, err
	}
	sheet, err := review.Draw(ctx, places, review.Options{
		ID:   opened.id,
		Tags: opened.model.Tags(), Groups: opened.model.ForUnlabelled(), Scorer: opened.scorer, Threshold: c.Threshold, Size: c.Sample, Seed: c.Seed,
	})
	if err != nil {
		return nil, err
	}
	if coverage.Poor() {
		in.meter.printf("pgtags: warning: the model does not know over a quarter of the stored tags, so many additions " +
			"will be another word for a stored tag; pgtags train makes a model that uses yours\n")
	}
	return sheet, nil
}
