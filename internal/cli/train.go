package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/trainer"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
)

type trainCommand struct {
	dataFlags
	Out         string `required:"" placeholder:"FILE" help:"Where to write the model."`
	Arch        string `enum:"${architectures}" default:"default" placeholder:"NAME" help:"What to train: ${enum}."`
	From        string `placeholder:"NAME|FILE" help:"Start from the name features of starter, a model file or a stored model, which helps with few rows."`
	Tree        string `placeholder:"FILE" help:"A CSV file of tag and parent. The model keeps it, for its groups of tags. By default it keeps that of --table's categories, or else of --from."`
	Brands      string `placeholder:"FILE" help:"Chains to learn by heart, with the columns name, tags and, optionally, country."`
	Words       string `placeholder:"FILE" help:"What each kind of place is called, in any language, with the columns name and tags."`
	Checkpoint  string `placeholder:"FILE" help:"Keep the state in this file, so that the same command resumes after an interruption."`
	Batch       uint16 `placeholder:"N" help:"Rows for each step. By default this follows from the architecture and the number of rows."`
	Seed        uint64 `default:"1" help:"The same seed and data give the same model."`
	Epochs      uint16 `placeholder:"N" help:"Passes over the data. By default this follows from the number of rows."`
	Attribution string `placeholder:"TEXT" help:"Credit for the data, kept in the model file."`
}

func (c *trainCommand) Run(ctx context.Context, streams Streams) error {
	if err := checkOutput(c.Out, c.inputFiles()...); err != nil {
		return fmt.Errorf("--out %s: %w", c.Out, err)
	}
	if err := c.checkCheckpoint(); err != nil {
		return fmt.Errorf("--checkpoint %s: %w", c.Checkpoint, err)
	}
	var from *model.Model
	if c.From != "" {
		var err error
		if from, err = (storedModelFlag{c.From}).load(ctx, &c.sourceFlags); err != nil {
			return fmt.Errorf("--from: %w", err)
		}
	}
	var tree *tagtree.Tree
	if c.Tree != "" {
		var err error
		if tree, err = table.ReadTree(ctx, c.Tree); err != nil {
			return fmt.Errorf("--tree: %w", err)
		}
	}
	in := newInputs(streams)
	defer in.close()
	if c.hasCheckpoint() {
		in.meter.printf("resuming from %s\n", c.Checkpoint)
	}
	data, dev, err := in.labelled(ctx, &c.dataFlags)
	if err != nil {
		return err
	}
	if tree == nil {
		if tree, err = trainer.TreeOfCategories(in.parents); err != nil {
			return fmt.Errorf("%w: mend them, or give --tree", err)
		}
	}
	requireSharedTags(&data, &dev)
	brands, err := in.vocabulary(ctx, c.Brands)
	if err != nil {
		return fmt.Errorf("--brands: %w", err)
	}
	words, err := in.vocabulary(ctx, c.Words)
	if err != nil {
		return fmt.Errorf("--words: %w", err)
	}
	trained, err := train.Train(ctx, data, train.Options{
		Architecture: c.Arch,
		Tree:         tree,
		Brands:       brands,
		Words:        words,
		From:         from,
		Checkpoint:   c.Checkpoint,
		BatchSize:    int(c.Batch),
		Profiled:     func(p model.Profile) { in.meter.printf("%s\n", p) },
		Dev:          dev,
		Seed:         c.Seed,
		Epochs:       int(c.Epochs),
		Attribution:  c.Attribution,
		Command:      c.commandLine(),
		Progress:     func(p train.Progress) { showEpoch(in.meter, p) },
	})
	in.meter.clear()
	if errors.Is(err, context.Canceled) && c.hasCheckpoint() {
		in.meter.printf("the same command resumes from %s\n", c.Checkpoint)
	}
	if err != nil {
		return err
	}
	if err := trained.Save(c.Out); err != nil {
		return err
	}
	if c.hasCheckpoint() {
		if err := os.Remove(c.Checkpoint); err != nil {
			return err
		}
	}
	if note := trainer.TreeNote(trained); note != "" {
		in.meter.printf("pgtags: warning: %s\n", note)
	}
	if note := trainer.CulturesNote(trained); note != "" {
		in.meter.printf("%s\n", note)
	}
	info := trained.Info()
	if info.Dev == nil && from == nil && info.Architecture == model.Architectures()[0] {
		in.meter.printf("so few rows teach a new network little; see whether --from starter does better\n")
	}
	summary := fmt.Sprintf("%s, from %s", countOf(len(trained.Tags()), "tag"), countOf(info.Examples, "row"))
	if info.Epochs > 0 {
		summary += " in " + countOf(info.Epochs, "epoch")
	}
	_, err = fmt.Fprintf(streams.Out, "Wrote %s: %s;\n%s.\n", c.Out, summary, strings.Join(info.Summary(), ";\n"))
	return err
}

func (c *trainCommand) inputFiles() []string {
	return append([]string{c.Dev, c.Tree, c.Brands, c.Words}, c.Data...)
}

func (c *trainCommand) hasCheckpoint() bool {
	_, err := os.Stat(c.Checkpoint)
	return err == nil
}

func (c *trainCommand) checkCheckpoint() error {
	if c.Checkpoint == "" {
		return nil
	}
	checkpoint, errCheckpoint := filepath.Abs(c.Checkpoint)
	out, errOut := filepath.Abs(c.Out)
	if checkpoint == out {
		return errors.New("it must differ from --out")
	}
	return errors.Join(errCheckpoint, errOut, checkOutput(c.Checkpoint, c.inputFiles()...))
}

func showEpoch(m *meter, p train.Progress) {
	label := fmt.Sprintf("%s: loss %.4f", p.Stage(), p.Loss)
	if p.Done < p.Total {
		m.show(label, int64(p.Done), int64(p.Total))
		return
	}
	m.printf("%s\n", label)
}

// commandLine is how to make the model again. It leaves out --upstream, which
// may hold a password, and --out, so that equal runs give equal files.
func (c *trainCommand) commandLine() string {
	line := "pgtags train"
	add := func(flag, value string) {
		if value != "" {
			line += " " + flag + " " + shellescape.Quote(value)
		}
	}
	for _, path := range c.Data {
		add("--data", path)
	}
	add("--encoding", c.Encoding.name)
	add("--query", c.Query)
	add("--table", c.Table)
	add("--junction", c.Junction)
	add("--categories", c.Categories)
	add("--dev", c.Dev)
	for _, ours := range slices.Sorted(maps.Keys(c.Column)) {
		add("--column", ours+"="+c.Column[ours])
	}
	if c.Arch != model.Architectures()[0] {
		add("--arch", c.Arch)
	}
	add("--tree", c.Tree)
	add("--brands", c.Brands)
	add("--words", c.Words)
	add("--from", c.From)
	if c.Batch > 0 {
		add("--batch", strconv.Itoa(int(c.Batch)))
	}
	add("--seed", strconv.FormatUint(c.Seed, 10))
	if c.Epochs > 0 {
		add("--epochs", strconv.Itoa(int(c.Epochs)))
	}
	add("--attribution", c.Attribution)
	return line
}
