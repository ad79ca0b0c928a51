package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/backfill"
	"github.com/pgtags/pgtags/internal/texttable"
)

type backfillCommand struct {
	upstreamFlag

	Run     backfillRunCommand     `cmd:"" default:"withargs" help:"Add predicted tags to a table, or go on doing so. The word run may be left out."`
	Undo    backfillUndoCommand    `cmd:"" help:"Take out the tags that a job added."`
	Jobs    backfillJobsCommand    `cmd:"" help:"List the jobs."`
	Unsure  backfillUnsureCommand  `cmd:"" help:"Print the rows in which undo leaves a job's tags, as CSV."`
	Rejects backfillRejectsCommand `cmd:"" help:"Print the rows that a job could not tag, as CSV."`
}

// ProvideUpstream is called by kong, for the Run methods of the subcommands.
func (c *backfillCommand) ProvideUpstream() (*pgx.ConnConfig, error) {
	return parseUpstream(c.Upstream)
}

type tableArgument struct {
	Table string `arg:"" help:"The table, as in places or 'geo.\"My Places\"'."`
}

type workersFlag struct {
	Workers int `default:"3" help:"Transactions at once, each on a connection of its own."`
}

func (f workersFlag) validate() error {
	const mostWorkers = 256
	if f.Workers < 1 || f.Workers > mostWorkers {
		return fmt.Errorf("--workers must be from 1 to %d", mostWorkers)
	}
	return nil
}

type paceFlags struct {
	workersFlag
	Wait time.Duration `default:"1m" help:"How long to go on trying when all that is left is locked."`
}

func (f paceFlags) validate() error {
	if f.Wait < time.Second || f.Wait > 24*time.Hour {
		return errors.New("--wait must be from 1s to 24h")
	}
	return f.workersFlag.validate()
}

func (f paceFlags) pace(m *meter, label string) backfill.Pace {
	pace := backfill.Pace{Workers: f.Workers, Wait: f.Wait}
	if m.visible {
		// The total is an estimate. The bar stays below it, since a full bar counts as finished.
		pace.Progress = func(done, total int64) {
			m.show(fmt.Sprintf("%s: %d rows", label, done), min(done, max(total-1, 0)), total)
		}
	}
	return pace
}

// taggingFlags are those that backfill and watch share.
type taggingFlags struct {
	tableArgument
	columnFlag
	junctionFlags
	Threshold      float64 `default:"0.5" help:"The lowest score that a tag needs."`
	TopK           *int    `placeholder:"N" help:"The most tags to predict for a row."`
	Suggest        bool    `help:"Record the proposed tags in pgtags.suggestions, and leave the table's rows alone."`
	AllowOtherTags bool    `help:"Start even if the model has few of the table's tags."`
	AllowSwapped   bool    `help:"Start even if lat and lon look swapped."`
	ChunkRows      int     `default:"10000" help:"Rows in one transaction."`
	deviceFlag
}

func (f *taggingFlags) validate() error {
	const mostChunkRows = 100_000
	switch {
	case f.TopK != nil && *f.TopK < 1:
		return errors.New("--top-k must be at least 1")
	case f.ChunkRows < 1 || f.ChunkRows > mostChunkRows:
		return fmt.Errorf("--chunk-rows must be from 1 to %d", mostChunkRows)
	}
	return checkThreshold(f.Threshold, 0)
}

func (f *taggingFlags) options() backfill.Options {
	return backfill.Options{
		Table: f.Table, Columns: f.Column, Junction: f.junction(), Threshold: f.Threshold, TopK: *cmp.Or(f.TopK, new(-1)), Suggest: f.Suggest,
		Device: f.Device, ChunkRows: f.ChunkRows, AllowOtherTags: f.AllowOtherTags, AllowSwapped: f.AllowSwapped,
	}
}

type backfillRunCommand struct {
	taggingFlags
	Where   string `placeholder:"SQL" help:"Tag only the rows that meet this condition."`
	Model   string `placeholder:"NAME|FILE" help:"A stored model, or a file if it has a / or ends in .pgtags. By default that of the job being resumed, or else the active one."`
	DryRun  bool   `help:"Count what would change, and write nothing."`
	Abandon bool   `help:"Start a new job in place of an unfinished one, whose tags stay."`
	Trigger bool   `default:"true" negatable:"" help:"If you own the table, add triggers by which guesses stay known in rows that are edited later."`
	paceFlags
}

// Validate is called by kong.
func (c *backfillRunCommand) Validate() error {
	return cmp.Or(c.taggingFlags.validate(), c.paceFlags.validate())
}

func (c *backfillRunCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	meter := newMeter(streams.Err)
	defer meter.clear()
	options := c.options()
	options.Where, options.Model, options.Abandon, options.Trigger, options.Pace = c.Where, c.Model, c.Abandon, c.Trigger, c.pace(meter, "tagging")
	options.Started = func(job backfill.Job, notes backfill.Notes) {
		if notes.Triggers.Added {
			meter.printf("pgtags: note: added triggers to %s, so that undo can tell guesses from later edits; undoing its last job removes them, as does SELECT pgtags.untrack_edits('%s')\n",
				job.Table, strings.ReplaceAll(job.Table, "'", "''"))
		}
		if notes.Triggers.Obstacle != nil {
			meter.printf("pgtags: note: undo will leave the tags of rows that are edited later, since the job has no triggers: %v\n", notes.Triggers.Obstacle)
		}
		if notes.OtherStarter {
			meter.printf("pgtags: note: job %d began with the starter model of another release, and goes on with this one's\n", job.ID)
		}
		warnOfMissingInputs(meter, job.Table, notes.MissingInputs)
		tagged := "column " + job.TagsColumn + " of " + job.Table
		if notes.Junction != "" {
			meter.printf("pgtags: note: %s\n", notes.Junction)
			tagged = job.Table
		}
		meter.printf("job %d: tagging %s with model %s; %s read so far\n", job.ID, tagged, job.Model, countOf(int(job.RowsRead), "row"))
	}
	if c.DryRun {
		preview, err := backfill.DryRun(ctx, upstream, options)
		if err != nil {
			return err
		}
		meter.clear()
		warnOfMissingInputs(meter, preview.Table, preview.MissingInputs)
		warnOfUnreadableHours(streams.Err, int(preview.UnreadableHours))
		return printPreview(streams.Out, preview, c.Suggest)
	}
	job, err := backfill.Run(ctx, upstream, options)
	if err != nil {
		return err
	}
	meter.clear()
	warnOfUnreadableHours(streams.Err, int(job.UnreadableHours))
	if job.RowsRejected > 0 {
		meter.printf("pgtags: warning: %s could not be tagged: \"pgtags backfill rejects\" says why\n", countOf(int(job.RowsRejected), "row"))
	}
	_, err = fmt.Fprintf(streams.Out, "job %d is done: %s\n", job.ID, summarize(job.Totals, c.Suggest))
	return err
}

func summarize(totals backfill.Totals, suggests bool) string {
	if suggests {
		return fmt.Sprintf("%s read, %d rejected; %s suggested for %s",
			countOf(int(totals.RowsRead), "row"), totals.RowsRejected, countOf(int(totals.TagsAdded), "tag"), countOf(int(totals.RowsChanged), "row"))
	}
	return fmt.Sprintf("%s read, %d changed, %d rejected; %s added",
		countOf(int(totals.RowsRead), "row"), totals.RowsChanged, totals.RowsRejected, countOf(int(totals.TagsAdded), "tag"))
}

func printPreview(out io.Writer, preview *backfill.Preview, suggests bool) error {
	const mostTags = 20
	text := fmt.Sprintf("dry run of %s with model %s: %s\n", preview.Table, preview.Model, summarize(preview.Totals, suggests))
	if counts := preview.RowsByTag; len(counts) > 0 {
		tags := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b)) })
		commonest := texttable.New("Commonest tags", "Rows")
		for _, tag := range tags[:min(len(tags), mostTags)] {
			commonest.Add(tag, strconv.FormatInt(counts[tag], 10))
		}
		text += "\n" + commonest.Text()
	}
	if len(preview.Rejects) > 0 {
		first := texttable.New("First rejects", "Key")
		for _, reject := range preview.Rejects {
			first.Add(reject.Reason, reject.Key)
		}
		text += "\n" + first.Text()
	}
	_, err := io.WriteString(out, text)
	return err
}
