package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/pgtags/pgtags/model"
)

type evaluateCommand struct {
	modelFlag
	dataFlags
	JSON bool `help:"Print the scores as JSON, as fractions of 1."`
}

func (c *evaluateCommand) Run(ctx context.Context, streams Streams) error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	in := newInputs(streams)
	defer in.close()
	data, dev, err := in.labelled(ctx, &c.dataFlags)
	if err != nil {
		return err
	}
	threshold := loaded.Info().Threshold
	if dev != nil {
		if threshold, err = model.TuneThreshold(ctx, loaded, dev); err != nil {
			return fmt.Errorf("dev: %w", err)
		}
	}
	result, err := model.Evaluate(ctx, loaded, data, threshold)
	if err != nil {
		return err
	}
	warnOfUnreadableHours(streams.Err, result.UnreadableHours)
	if c.JSON {
		encoder := json.NewEncoder(streams.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	return printEvaluation(streams.Out, &result)
}

func printEvaluation(out io.Writer, result *model.Evaluation) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", countOf(result.Examples, "row"))
	text.WriteString("         threshold  precision  recall  micro-F1  macro-F1\n")
	addLine := func(label string, s model.Scores) {
		fmt.Fprintf(&text, "%-7s %10.2f %9.1f%% %6.1f%% %8.1f%% %8.1f%%\n",
			label, s.Threshold, 100*s.Precision, 100*s.Recall, 100*s.F1, 100*s.MacroF1)
	}
	addLine("default", result.Default)
	addLine("tuned", result.Tuned)
	if result.UnknownTags > 0 {
		fmt.Fprintf(&text, "\nTags that the model does not know count as misses: %d.\n", result.UnknownTags)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
