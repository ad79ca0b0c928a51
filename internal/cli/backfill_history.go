package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/internal/texttable"
)

type backfillUndoCommand struct {
	tableArgument
	Job           int64 `placeholder:"N" help:"The job to undo, if you have several on the table."`
	IncludeUnsure bool  `help:"Also take out the job's tags where a person may have written them since."`
	paceFlags
}

// Validate is called by kong.
func (c *backfillUndoCommand) Validate() error { return c.validate() }

func (c *backfillUndoCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	if err := warnOfEarlierJobs(ctx, streams, upstream, c.Table); err != nil {
		return err
	}
	meter := newMeter(streams.Err)
	result, err := backfill.Undo(ctx, upstream, backfill.UndoOptions{Table: c.Table, Job: c.Job, IncludeUnsure: c.IncludeUnsure, Pace: c.pace(meter, "undoing")})
	meter.clear()
	if err != nil {
		return err
	}
	if result.KeptTriggers != nil {
		meter.printf("pgtags: note: the table keeps triggers that no job needs, until its owner calls pgtags.untrack_edits: %v\n", result.KeptTriggers)
	}
	_, err = io.WriteString(streams.Out, describeUndo(result))
	return err
}

func warnOfEarlierJobs(ctx context.Context, streams Streams, upstream *pgx.ConnConfig, name string) error {
	warnings, err := backfill.EarlierJobs(ctx, upstream, name)
	for _, warning := range warnings {
		fmt.Fprintf(streams.Err, "pgtags: warning: %s\n", warning)
	}
	return err
}

func describeUndo(result backfill.UndoResult) string {
	rows := func(count int64) string { return countOf(int(count), "row") }
	text := fmt.Sprintf("job %d is undone: %s taken back from %s\n", result.Job, countOf(int(result.Tags), "tag"), rows(result.Rows))
	if result.Suggestions > 0 {
		text += countOf(int(result.Suggestions), "suggestion") + " withdrawn\n"
	}
	if result.GoneRows > 0 {
		text += rows(result.GoneRows) + " no longer had the job's tags\n"
	}
	if result.UnsureRows > 0 {
		text += rows(result.UnsureRows) + " left alone, where undo cannot tell whether a person has written the tags since. If nobody has, add --include-unsure\n"
	}
	if result.MissingRows > 0 {
		text += rows(result.MissingRows) + " not found: deleted, or under another key and still with the job's tags\n"
	}
	if result.UnsureRows+result.MissingRows > 0 {
		text += fmt.Sprintf("\"pgtags backfill unsure TABLE --job %d\" lists the rows that were left or not found\n", result.Job)
	}
	return text
}

type backfillJobsCommand struct {
	Table string `arg:"" optional:"" help:"List only the jobs of this table."`
	JSON  bool   `help:"Print JSON, with each job's settings."`
}

func (c *backfillJobsCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	if err := warnOfEarlierJobs(ctx, streams, upstream, c.Table); err != nil {
		return err
	}
	jobs, err := backfill.Jobs(ctx, upstream, c.Table)
	if err != nil {
		return err
	}
	if c.JSON {
		return printJSON(streams.Out, jobs)
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	list := texttable.New("job", "table", "column", "state", "started", "role", "model", "read", "changed", "tags", "rejected")
	for _, job := range jobs {
		left := ""
		if job.Undone() {
			left = " left"
		}
		list.Add(number(job.ID), job.Table, job.TagsColumn, job.State, job.Started.Local().Format(time.DateTime), job.Role, job.Model,
			number(job.RowsRead), number(job.RowsChanged)+left, number(job.TagsAdded)+left, number(job.RowsRejected))
	}
	_, err = io.WriteString(streams.Out, list.Text())
	return err
}

type jobArguments struct {
	tableArgument
	Job int64 `placeholder:"N" help:"The job. By default the table's latest, and for unsure the latest that changed rows."`
}

type backfillRejectsCommand struct{ jobArguments }

func (c *backfillRejectsCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	return printList(streams.Out, "key,reason", func(out io.Writer) error {
		return backfill.Rejects(ctx, upstream, c.Table, c.Job, func(reject backfill.Reject) error {
			_, err := fmt.Fprintf(out, "%s,%s\n", table.AppendCell(nil, reject.Key), table.AppendCell(nil, reject.Reason))
			return err
		})
	})
}

type backfillUnsureCommand struct{ jobArguments }

func (c *backfillUnsureCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	if err := warnOfEarlierJobs(ctx, streams, upstream, c.Table); err != nil {
		return err
	}
	return printList(streams.Out, "key,tags,reason", func(out io.Writer) error {
		return backfill.UnsureRows(ctx, upstream, c.Table, c.Job, func(row backfill.UnsureRow) error {
			reason := "not found"
			if row.Found {
				reason = "written since"
			}
			_, err := fmt.Fprintf(out, "%s,%s,%s\n", table.AppendCell(nil, row.Key), table.AppendCell(nil, row.Tags), reason)
			return err
		})
	})
}

// printList holds the header back, so that a list that fails at once prints nothing.
func printList(to io.Writer, header string, printRows func(io.Writer) error) error {
	out := bufio.NewWriter(to)
	fmt.Fprintln(out, header)
	if err := printRows(out); err != nil {
		return err
	}
	return out.Flush()
}
