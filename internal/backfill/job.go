package backfill

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// The states of a job.
const (
	unfinished = "unfinished"
	done       = "done"
	abandoned  = "abandoned"
	undoing    = "undoing"
	undone     = "undone"
	watching   = "watching"
)

// A Job is a row of pgtags.backfill_jobs.
type Job struct {
	ID         int64             `json:"job"`
	Table      string            `json:"target"`
	KeyColumns []string          `json:"key_columns"`
	TagsColumn string            `json:"tags_column"`
	Role       string            `json:"role"`
	Model      string            `json:"model"`
	Checksum   string            `json:"checksum"`
	Settings   map[string]string `json:"settings"`
	State      string            `json:"state"`
	Started    time.Time         `json:"started"`
	Totals
}

// Undone says that an undo has begun, so that RowsChanged and TagsAdded count what is left.
func (j *Job) Undone() bool { return j.State == undoing || j.State == undone }

// Totals count what a job has done.
type Totals struct {
	// RowsRead includes the rows that the filter left out.
	RowsRead        int64 `json:"rows_read"`
	RowsChanged     int64 `json:"rows_changed"`
	TagsAdded       int64 `json:"tags_added"`
	RowsRejected    int64 `json:"rows_rejected"`
	UnreadableHours int64 `json:"unreadable_hours"`
}

// A Reject is a row that could not be tagged.
type Reject struct {
	Key, Reason string
}

// Jobs lists the jobs of a table, or if it is blank of all that the role may read, oldest first.
func Jobs(ctx context.Context, config *pgx.ConnConfig, table string) ([]Job, error) {
	s, err := open(ctx, config, 0)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if table == "" {
		return findJobs(ctx, s, "true")
	}
	return findJobs(ctx, s, "target = "+findTable, table)
}

// EarlierJobs warns of each job that tagged an earlier table in place of this one, or if it is blank of any that the role may read.
func EarlierJobs(ctx context.Context, config *pgx.ConnConfig, table string) (warnings []string, err error) {
	s, err := open(ctx, config, 0)
	if err != nil {
		return nil, err
	}
	defer s.close()
	condition, arguments := "true", []any(nil)
	if table != "" {
		condition, arguments = "successor = "+findTable, []any{table}
	}
	rows, _ := s.Query(ctx, "SELECT warning FROM pgtags.backfills_of_earlier_tables WHERE "+condition+" ORDER BY job", arguments...) // CollectRows reports it
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// Rejects passes each reject of a table's job to yield. Job 0 is the latest.
func Rejects(ctx context.Context, config *pgx.ConnConfig, table string, job int64, yield func(Reject) error) error {
	var reject Reject
	return listOfJob(ctx, config, table, job, func(Job) bool { return true }, "SELECT key, reason FROM pgtags.backfill_rejects WHERE job = $1",
		[]any{&reject.Key, &reject.Reason}, func() error { return yield(reject) })
}

// An UnsureRow is one in which undo leaves a job's tags.
type UnsureRow struct {
	// Tags are those that the job added, as an array literal.
	Key, Tags string
	// Found is false if no row has the key any more.
	Found bool
}

// unsureRows is the query of key, tags and found for job $1.
const unsureRows = `SELECT key, array_remove(array_agg(tag ORDER BY score DESC), '') AS tags, bool_and(status = 'unsure') AS found
	FROM pgtags.backfill_jobs b, pgtags.find_proposals(b.storage,
		ARRAY(SELECT key FROM pgtags.readable_proposals WHERE storage = b.storage AND job = $1 AND state IN ('written', 'unsure'))) p
	WHERE b.job = $1 AND p.job = $1 AND status IN ('unsure', 'missing') AND p.state <> 'suggested' GROUP BY key`

// UnsureRows passes each such row of a table's job to yield. Job 0 is the latest that has changed rows.
func UnsureRows(ctx context.Context, config *pgx.ConnConfig, table string, job int64, yield func(UnsureRow) error) error {
	var row UnsureRow
	return listOfJob(ctx, config, table, job, func(j Job) bool { return j.RowsChanged > 0 }, "SELECT key, tags::text, found FROM ("+unsureRows+") u",
		[]any{&row.Key, &row.Tags, &row.Found}, func() error { return yield(row) })
}

// listOfJob runs a query that takes a job, and scans each of its rows into fields.
// Job 0 is the latest that is preferred, or else the latest.
func listOfJob(ctx context.Context, config *pgx.ConnConfig, table string, job int64, preferred func(Job) bool, query string, fields []any, scanned func() error) error {
	s, err := open(ctx, config, 0)
	if err != nil {
		return err
	}
	defer s.close()
	jobs, err := findJobs(ctx, s, "target = "+findTable+" AND $2::int8 IN (0, job)", table, job)
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		return errNoJob(table)
	}
	job = jobs[len(jobs)-1].ID
	for _, candidate := range jobs {
		if preferred(candidate) {
			job = candidate.ID
		}
	}
	rows, _ := s.Query(ctx, query, job) // ForEachRow reports it
	_, err = pgx.ForEachRow(rows, fields, scanned)
	return err
}

func findJobs(ctx context.Context, s session, condition string, arguments ...any) ([]Job, error) {
	rows, _ := s.Query(ctx, "SELECT row_to_json(j) FROM pgtags.backfill_jobs j WHERE "+condition+" ORDER BY job", arguments...) // CollectRows reports it
	return pgx.CollectRows(rows, pgx.RowTo[Job])
}

func findJob(ctx context.Context, s session, id int64) (Job, error) {
	jobs, err := findJobs(ctx, s, "job = $1", id)
	if err != nil {
		return Job{}, err
	}
	if len(jobs) == 0 {
		return Job{}, fmt.Errorf("job %d is gone: it was deleted, or you may no longer read its table", id)
	}
	return jobs[0], nil
}

func errNoJob(table string) error {
	return fmt.Errorf(`%s has no such job: see "pgtags backfill jobs"`, table)
}

// isOpen is the condition for a job that is unfinished or half undone.
const isOpen = "state IN ('unfinished', 'undoing')"

// stopJob moves a job on to a state in which it tags no more rows, and returns once every
// transaction that was tagging some has ended.
func stopJob(ctx context.Context, s session, id int64, state string) error {
	err := s.transact(ctx, func() error {
		return s.exec(ctx, `UPDATE pgtags.own_backfills SET state = $2, ended = now() WHERE id = $1 AND state IN ('unfinished', 'watching')`, id, state)
	})
	// A transaction for which the DELETE waits may queue chunks that it cannot see.
	for left := true; left && err == nil; {
		err = s.transact(ctx, func() error {
			// Those of an undo that has begun meanwhile stay.
			const chunks = "FROM pgtags.own_backfill_chunks WHERE job = $1 AND EXISTS (SELECT FROM pgtags.own_backfills WHERE id = $1 AND state <> 'undoing')"
			if err := s.exec(ctx, "DELETE "+chunks, id); err != nil {
				return err
			}
			return s.QueryRow(ctx, "SELECT EXISTS (SELECT "+chunks+")", id).Scan(&left)
		})
	}
	return err
}
