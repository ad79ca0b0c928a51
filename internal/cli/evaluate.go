package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/tagtree"
)

type evaluateCommand struct {
	storedModelFlag
	dataFlags
	Train     string   `placeholder:"FILE" help:"The model's training data. Also score the places whose names it lacks."`
	Tree      string   `placeholder:"FILE" help:"A CSV file of tag and parent. Sort the errors into too general, too specific and unrelated. By default the tree that the model was trained with."`
	Precision *float64 `placeholder:"P" help:"Find the threshold at which this share of additions is right, such as 0.9."`
	Top       uint     `default:"20" placeholder:"N" help:"How many tags and countries to list; 0 is all. JSON has all."`
	JSON      bool     `help:"Print the scores as JSON, as fractions of 1."`
}

// Validate is called by kong.
func (c *evaluateCommand) Validate() error {
	if c.Precision != nil && !(*c.Precision > 0 && *c.Precision <= 1) {
		return fmt.Errorf("--precision is %v; it must be above 0 and at most 1, such as 0.9", *c.Precision)
	}
	if c.Train == standardInput && (c.readsStandardInput() || c.Dev == standardInput) {
		return errors.New("only one file can be standard input")
	}
	return c.dataFlags.Validate()
}

func (c *evaluateCommand) Run(ctx context.Context, streams Streams) error {
	loaded, err := c.load(ctx, &c.sourceFlags)
	if err != nil {
		return err
	}
	var options eval.Options
	if c.Precision != nil {
		options.Precision = *c.Precision
	}
	if tree := loaded.OwnTree(); tree != nil {
		options.Tree = tree
	}
	if c.Tree != "" {
		if options.Tree, err = c.loadTree(ctx, loaded, streams.Err); err != nil {
			return err
		}
	}
	in := newInputs(streams)
	defer in.close()
	in.cultures = loaded.OwnCultures()
	data, dev, err := in.labelled(ctx, &c.dataFlags)
	if err != nil {
		return err
	}
	data, options.Dev = requireKnownTags(data, loaded.Tags()), requireKnownTags(dev, loaded.Tags())
	if c.Train != "" {
		train, err := in.fileExamples(ctx, c.Train)
		if err != nil {
			return err
		}
		if options.Seen, err = eval.ReadNames(train); err != nil {
			return err
		}
	}
	result, err := eval.Evaluate(ctx, loaded, data, options)
	if err != nil {
		return err
	}
	warnOfUnreadableHours(streams.Err, result.UnreadableHours)
	if c.JSON {
		return printJSON(streams.Out, result)
	}
	_, err = io.WriteString(streams.Out, evaluationText(result, int(c.Top)))
	return err
}

// loadTree refuses a tree that has none of the model's tags, and warns if it lacks some: their errors would all
// seem unrelated.
func (c *evaluateCommand) loadTree(ctx context.Context, m *model.Model, warnings io.Writer) (*tagtree.Tree, error) {
	tree, err := table.ReadTree(ctx, c.Tree)
	if err != nil {
		return nil, err
	}
	switch missing := slices.DeleteFunc(slices.Clone(m.Tags()), tree.Has); len(missing) {
	case 0:
	case len(m.Tags()):
		return nil, fmt.Errorf("%s has none of the model's tags, such as %q", c.Tree, missing[0])
	default:
		fmt.Fprintf(warnings, "pgtags: warning: %s lacks %s of the model, such as %q, whose errors count as unrelated\n",
			c.Tree, countOf(len(missing), "tag"), missing[0])
	}
	return tree, nil
}
