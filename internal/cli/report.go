package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/pgtags/pgtags/internal/report"
	"github.com/pgtags/pgtags/internal/table"
)

type reportCommand struct {
	scoringFlags
	Out   string `required:"" placeholder:"FILE" help:"Where to write the HTML page."`
	Title string `placeholder:"TEXT" help:"The page's heading. By default this is the name of the file."`
	Tree  string `placeholder:"FILE" help:"A CSV file of tag and parent, in place of the model's own tree. List the tags that it keeps apart and the model does not."`
}

func (c *reportCommand) Run(ctx context.Context, streams Streams) error {
	if err := checkOutput(c.Out, append([]string{c.Model, c.Tree}, c.Data...)...); err != nil {
		return fmt.Errorf("--out %s: %w", c.Out, err)
	}
	in := newInputs(streams)
	defer in.close()
	opened, err := in.openScoring(ctx, &c.scoringFlags)
	if err != nil {
		return err
	}
	// The page gets passed around, so it names no folder and no query.
	options := report.Options{
		Title: c.Title, ModelName: "the starter model",
		Model: opened.model, Scorer: opened.scorer, Threshold: c.Threshold, Seed: c.Seed, ID: opened.id,
	}
	if options.Title == "" {
		options.Title = "Places from " + filepath.Base(opened.name)
	}
	if c.Model != "" {
		options.ModelName = "the model " + filepath.Base(c.Model)
	}
	if c.Tree != "" {
		if options.Tree, err = table.ReadTree(ctx, c.Tree); err != nil {
			return err
		}
	}
	built, err := report.Build(ctx, opened.places, options)
	if err != nil {
		return err
	}
	in.meter.clear()
	page, err := built.HTML()
	if err != nil {
		return err
	}
	if err := writeOutput(c.Out, page); err != nil {
		return err
	}
	summary := &built.Summary
	warnOfUnreadableHours(streams.Err, summary.UnreadableHours)
	if opened.id == nil {
		fmt.Fprintf(streams.Err, "pgtags: warning: %s has no column called id, so the page's sheets cannot be applied to a table\n", opened.name)
	}
	_, err = fmt.Fprintf(streams.Out, "Wrote %s: completion would add %s to %d of %s.\n%s",
		c.Out, countOf(summary.Additions.At(c.Threshold), "tag"), summary.PlacesGaining.At(c.Threshold), countOf(summary.Rows, "place"),
		additionsRightText(summary.Completion, c.Threshold))
	return err
}

func additionsRightText(test *report.Test, threshold float64) string {
	if test == nil {
		return ""
	}
	right := test.Right.At(threshold)
	made := right + test.Wrong.At(threshold)
	if made == 0 {
		return ""
	}
	return fmt.Sprintf("With some stored tags hidden as a test, %d of %s were right (%s).\n",
		right, countOf(made, "addition"), percent(float64(right)/float64(made)))
}
