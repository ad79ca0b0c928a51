// Package trainer makes the models of pgtags.train, in this process or in a child.
package trainer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf"
)

// progressEvery spaces the notices within an epoch, and while rows are read.
const progressEvery = 10 * time.Second

// Train is a [udf.Trainer]. It reads its rows by the rules of every other table.
func Train(ctx context.Context, job udf.TrainingJob) (file []byte, description json.RawMessage, err error) {
	rows, err := table.FromRows("the query", job.Columns, job.NextRow)
	if err != nil {
		return nil, nil, inTermsOfSQL(err)
	}
	examples, err := rows.Examples()
	if err != nil {
		return nil, nil, inTermsOfSQL(err)
	}
	progress := &trainingProgress{notify: job.Notify, last: time.Now()}
	if missing := rows.MissingInputs(); len(missing) > 0 {
		progress.say("the query has no column for %s", strings.Join(missing, ", "))
	}
	tree, err := TreeOfCategories(job.Tree)
	if err != nil {
		return nil, nil, err
	}
	m, err := train.Train(ctx, progress.reading(rows, examples), train.Options{
		Architecture: job.Architecture, From: job.From, Tree: tree, Seed: uint64(job.Seed), Epochs: job.Epochs, Command: callOf(job.TrainingOptions),
		Profiled: func(profile model.Profile) { progress.say("%s", profile) }, Progress: progress.fitting,
	})
	if err != nil {
		return nil, nil, err
	}
	if note := TreeNote(m); note != "" {
		progress.say("%s", note)
	}
	if note := CulturesNote(m); note != "" {
		progress.say("%s", note)
	}
	for _, line := range m.Info().Summary() {
		progress.say("%s", line)
	}
	file, err = m.MarshalBinary()
	if err != nil {
		return nil, nil, err
	}
	progress.say("storing %.1f MB", float64(len(file))/1e6)
	description, err = registry.Describe(file)
	return file, description, err
}

// TreeOfCategories takes what pgtags.tree_of gives. It is nil if that is.
func TreeOfCategories(parents map[string][]string) (tree *tagtree.Tree, err error) {
	if len(parents) > 0 {
		tree, err = tagtree.New(parents)
	}
	if err != nil {
		return nil, fmt.Errorf("the parents of the categories: %w", err)
	}
	return tree, nil
}

// TreeNote says which of a new model's tags its own tree lacks. It is blank if there are none.
func TreeNote(m *model.Model) string {
	tree := m.OwnTree()
	if tree == nil {
		return ""
	}
	lacking := slices.DeleteFunc(slices.Clone(m.Tags()), tree.Has)
	if len(lacking) == 0 {
		return ""
	}
	return fmt.Sprintf("the tree lacks %d of the %d tags, such as %.60q, so no group holds them", len(lacking), len(m.Tags()), lacking[0])
}

// CulturesNote says how a new model reads its own cultures. It is blank if there are none.
func CulturesNote(m *model.Model) string {
	own, use := m.OwnCultures(), "read beside the position"
	switch {
	case len(own.Names()) == 0:
		return ""
	case !m.ReadsOwnCultures():
		use = "which only the default architecture would read"
	case own.Regional():
		use = "which are regions, and so replace the position"
	}
	return fmt.Sprintf("cultures of your own: %d (%s), %s", len(own.Names()), own, use)
}

// inTermsOfSQL replaces advice about flags, which a call does not have.
func inTermsOfSQL(err error) error {
	if column, ok := errors.AsType[*table.ColumnError](err); ok {
		return fmt.Errorf("the query: %w; select or rename columns with AS", column.Cause)
	}
	return err
}

// callOf is how to make the model again. It leaves out the name, so that equal runs give equal files.
func callOf(job udf.TrainingOptions) string {
	call := "CALL pgtags.train(name, " + sql.QuoteLiteral(job.Query)
	if job.FromName != "" {
		call += ", from_model => " + sql.QuoteLiteral(job.FromName)
	}
	if job.Architecture != "" {
		call += ", architecture => " + sql.QuoteLiteral(job.Architecture)
	}
	if job.Epochs != 0 {
		call += fmt.Sprint(", epochs => ", job.Epochs)
	}
	return call + fmt.Sprintf(", seed => %d)", job.Seed)
}

type trainingProgress struct {
	notify func(string)
	last   time.Time
}

func (p *trainingProgress) say(format string, arguments ...any) {
	p.last = time.Now()
	p.notify(fmt.Sprintf(format, arguments...))
}

func (p *trainingProgress) due() bool { return time.Since(p.last) > progressEvery }

func (p *trainingProgress) reading(rows *table.Reader, examples model.Examples) model.Examples {
	const rowsPerLook = 4096
	return func(yield func(model.Example, error) bool) {
		count := 0
		for example, err := range examples {
			if !yield(example, err) || err != nil {
				return
			}
			count++
			if count%rowsPerLook == 0 && p.due() {
				p.say("rows read so far: %d", count)
			}
		}
		p.say("rows read: %d with tags, %d left out because their tags are NULL or blank", count, rows.RowsWithoutTags())
	}
}

func (p *trainingProgress) fitting(at train.Progress) {
	if at.Done >= at.Total {
		p.say("%s: loss %.4f", at.Stage(), at.Loss)
	} else if p.due() {
		p.say("%s: %d%% done", at.Stage(), 100*at.Done/at.Total)
	}
}
