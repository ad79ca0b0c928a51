package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/compare"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
)

// listedChanges is how many tags a comparison names in each list.
const listedChanges = 10

type modelsCompareCommand struct {
	Old string `arg:"" help:"A stored model, or a file if it has a / or ends in .pgtags."`
	New string `arg:"" help:"Likewise."`
	sourceFlags
}

// Validate is called by kong. The places are optional.
func (c *modelsCompareCommand) Validate() error {
	if !c.given() {
		return nil
	}
	return c.sourceFlags.Validate()
}

func (c *modelsCompareCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		var models [2]*model.Model
		for i, name := range []string{c.Old, c.New} {
			opened, err := registry.Open(ctx, conn, name)
			if err != nil {
				return "", err
			}
			models[i] = opened.Model
		}
		if !c.given() {
			return c.text(models, nil), nil
		}
		in := newInputs(streams)
		defer in.close()
		examples, _, err := in.labelled(ctx, &dataFlags{sourceFlags: c.sourceFlags})
		if err != nil {
			return "", err
		}
		comparison, err := compare.Models(ctx, models, requireKnownTags(examples, slices.Concat(models[0].Tags(), models[1].Tags())))
		return c.text(models, comparison), err
	})
}

func (c *modelsCompareCommand) text(models [2]*model.Model, comparison *compare.Result) string {
	table := texttable.New("", c.Old, c.New)
	add := func(label string, cell func(side int) string) { table.Add(label, cell(0), cell(1)) }
	add("architecture", func(i int) string { return models[i].Info().Architecture })
	add("tags", func(i int) string { return strconv.Itoa(len(models[i].Tags())) })
	add("rows trained on", func(i int) string { return strconv.Itoa(models[i].Info().Examples) })
	add("tuned threshold", func(i int) string { return fmt.Sprintf("%.2f", models[i].Info().Threshold) })
	vocabularies := onlyIn(c.Old, models[0], models[1]) + onlyIn(c.New, models[1], models[0])
	if comparison == nil {
		add("classification: micro-F1 on its own dev", func(i int) string {
			if dev := models[i].Info().Dev; dev != nil {
				return percent(dev.QuantizedF1)
			}
			return "none"
		})
		add("completion: additions right on its own dev", func(i int) string {
			if dev := models[i].Info().Dev; dev != nil && dev.Completion != nil {
				return percent(dev.Completion.Precision)
			}
			return "none"
		})
		return table.Text() + "\n" + vocabularies + "Give --data, --query or --table to score both on the same places.\n"
	}
	table.Add("classification, of places without tags", "", "")
	add("  precision", func(i int) string { return percent(comparison.Scores[i].Precision) })
	add("  recall", func(i int) string { return percent(comparison.Scores[i].Recall) })
	add("  micro-F1", func(i int) string { return percent(comparison.Scores[i].F1) })
	add("  macro-F1", func(i int) string { return percent(comparison.Scores[i].MacroF1) })
	unmeasured := "Completion is not measured, since no row had a second tag to hide.\n"
	if scores := comparison.Completion; scores != nil {
		unmeasured = ""
		table.Add(fmt.Sprintf("completion, of places with some tags, at %.2f", model.DefaultThreshold), "", "")
		add("  additions", func(i int) string { return strconv.Itoa(scores[i].Right + scores[i].Wrong) })
		add("  additions right", func(i int) string { return percent(scores[i].Precision) })
		add("  hidden tags found", func(i int) string { return percent(scores[i].Recall) })
		add("  F1", func(i int) string { return percent(scores[i].F1) })
	}

	tags := texttable.New("F1 of the tags that change most", "rows", c.Old, c.New)
	for _, tag := range comparison.Tags[:min(len(comparison.Tags), listedChanges)] {
		if tag.F1[0] != tag.F1[1] {
			tags.Add(tag.Tag, strconv.Itoa(tag.Truths), percent(tag.F1[0]), percent(tag.F1[1]))
		}
	}
	return fmt.Sprintf("%s\n%sIn classification, the tags differ on %d of %s.\n\n%s",
		table.Text(), unmeasured+vocabularies, comparison.Changed, countOf(comparison.Examples, "row"), tags.Text())
}

// onlyIn is a line on the tags that the other model lacks, if there are any.
func onlyIn(name string, m, other *model.Model) string {
	tags := slices.DeleteFunc(slices.Clone(m.Tags()), func(tag string) bool {
		_, shared := slices.BinarySearch(other.Tags(), tag)
		return shared
	})
	if len(tags) == 0 {
		return ""
	}
	listed := strings.Join(tags[:min(len(tags), listedChanges)], ", ")
	if len(tags) > listedChanges {
		listed += fmt.Sprintf(" and %d more", len(tags)-listedChanges)
	}
	return fmt.Sprintf("Only %s has: %s.\n", name, listed)
}
