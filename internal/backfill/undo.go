package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
)

// UndoOptions say which job to undo, and how.
type UndoOptions struct {
	Table string
	// Job 0 is the role's only one on the table that is unfinished or changed anything.
	Job int64
	// IncludeUnsure also takes out the tags that a person may have written.
	IncludeUnsure bool
	Pace
}

// An UndoResult says what became of a job's rows.
type UndoResult struct {
	Job int64
	// Tags and Rows count what this process took back, and GoneRows those that had nothing to give.
	Tags, Rows, GoneRows int64
	// UnsureRows keep tags that may be a person's. The keys of MissingRows are not in the table.
	UnsureRows, MissingRows int64
	// KeptTriggers says why the table still has triggers that no job needs.
	KeptTriggers error
}

// Undo takes out the tags that are known to be a job's guesses, and keeps the record of the
// others. Like Run, it can be resumed and shared.
func Undo(ctx context.Context, config *pgx.ConnConfig, options UndoOptions) (UndoResult, error) {
	s, err := open(ctx, config, options.Wait)
	if err != nil {
		return UndoResult{}, err
	}
	defer s.close()
	u := &undoer{includeUnsure: options.IncludeUnsure}
	job, err := u.start(ctx, s, options)
	if err != nil {
		return UndoResult{}, err
	}
	q := queue{view: "pgtags.own_backfill_records", job: job.ID, state: undoing, target: u.target, newTask: func(s session) task {
		return func(ctx context.Context, record int64) (bool, error) { return u.undoRecord(ctx, s, record) }
	}}
	err = q.drain(ctx, config, options.Pace, func() error {
		now, err := findJob(ctx, s, job.ID)
		options.Progress(job.RowsChanged-now.RowsChanged, job.RowsChanged)
		return err
	})
	if err != nil {
		return UndoResult{}, err
	}
	if _, err := q.finish(ctx, s, undone); err != nil {
		return UndoResult{}, err
	}
	result := UndoResult{Job: job.ID, Tags: u.tagsTaken.Load(), Rows: u.rowsTaken.Load(), GoneRows: u.rowsGone.Load()}
	err = s.QueryRow(ctx, "SELECT count(*) FILTER (WHERE found), count(*) FILTER (WHERE NOT found) FROM pgtags.unsure_guesses($1)", job.ID).
		Scan(&result.UnsureRows, &result.MissingRows)
	if err != nil {
		return result, err
	}
	err = s.transact(ctx, func() (err error) {
		result.KeptTriggers, err = u.untrack(ctx, s, job.ID)
		return err
	})
	return result, err
}

// An undoer is shared by the workers of one command.
type undoer struct {
	*target
	job                  int64
	infer, includeUnsure bool

	tagsTaken, rowsTaken, rowsGone atomic.Int64
}

// start stops the job, and queues its records.
func (u *undoer) start(ctx context.Context, s session, options UndoOptions) (job Job, err error) {
	err = s.transact(ctx, func() (err error) {
		if u.target, err = describe(ctx, s, options.Table); err != nil {
			return err
		}
		if job, err = u.jobToUndo(ctx, s, options.Job); err != nil {
			return err
		}
		return u.prepareUndo(ctx, s, job)
	})
	if err != nil {
		return Job{}, err
	}
	u.job = job.ID
	if err := stopJob(ctx, s, job.ID, undoing); err != nil {
		return Job{}, err
	}
	err = s.transact(ctx, func() error {
		// Undo deletes the records that speak against inferring, so the verdict is stored first.
		err := s.QueryRow(ctx, "UPDATE pgtags.own_backfill_evidence SET inferable = inferable AND pgtags.may_infer(id) WHERE id = $1 RETURNING inferable", job.ID).Scan(&u.infer)
		if err != nil {
			return err
		}
		return s.exec(ctx, "UPDATE pgtags.own_backfill_records SET due = now() WHERE job = $1 AND due = "+never, job.ID)
	})
	if err != nil {
		return Job{}, err
	}
	return findJob(ctx, s, job.ID)
}

// jobToUndo does not guess among several, or a command repeated after a kill could undo two.
func (t *target) jobToUndo(ctx context.Context, s session, id int64) (Job, error) {
	var role string
	if err := s.QueryRow(ctx, "SELECT current_user::text").Scan(&role); err != nil {
		return Job{}, err
	}
	jobs, err := findJobs(ctx, s, "target = $1::oid AND (job = $2 OR $2 = 0 AND role = current_user AND (rows_changed > 0 OR "+isOpen+"))", t.oid, id)
	// What an undo has left is taken up again only if there is no other job.
	if standing := slices.DeleteFunc(slices.Clone(jobs), func(job Job) bool { return job.State == undone }); len(standing) > 0 {
		jobs = standing
	}
	switch {
	case err != nil:
		return Job{}, err
	case len(jobs) == 0 && id == 0:
		return Job{}, fmt.Errorf(`role %s has no job to undo on %s: see "pgtags backfill jobs"`, role, t.label)
	case len(jobs) == 0:
		return Job{}, errNoJob(t.label)
	case len(jobs) > 1:
		return Job{}, fmt.Errorf(`%s has %d jobs to undo: name one, such as the latest with --job %d`, t.label, len(jobs), jobs[len(jobs)-1].ID)
	case jobs[0].Role != role:
		// Its records say what that role chose, so they must be applied with that role's rights.
		return Job{}, fmt.Errorf("job %d belongs to role %s, and only that role can undo it", id, jobs[0].Role)
	}
	return jobs[0], nil
}

// prepareUndo sets the table up as a job used it.
func (t *target) prepareUndo(ctx context.Context, s session, job Job) error {
	if err := t.useTags(job.TagsColumn); err != nil {
		return err
	}
	if err := t.checkUpdatable(); err != nil {
		return err
	}
	if err := t.useKey(ctx, s, job.KeyColumns); err != nil {
		return err
	}
	if err := t.findOtherJobs(ctx, s, job.ID); err != nil {
		return err
	}
	return t.checkOrder(ctx, s, job)
}

// checkOrder refuses to undo a job beneath a later one that would then leave '{}' where there was NULL.
func (t *target) checkOrder(ctx context.Context, s session, job Job) error {
	jobs, err := findJobs(ctx, s, "target = $1::oid AND tags_column = $2 AND role = current_user AND job <> $3", t.oid, job.TagsColumn, job.ID)
	if err != nil {
		return err
	}
	var laterJobs []int64
	for _, other := range jobs {
		if other.State == unfinished || other.State == undoing {
			return fmt.Errorf("job %d on %s is %s: finish or undo it first", other.ID, t.label, other.State)
		}
		if other.ID > job.ID && other.RowsChanged > 0 && other.State != undone {
			laterJobs = append(laterJobs, other.ID)
		}
	}
	if laterJobs == nil {
		return nil
	}
	if err := s.exec(ctx, "SET LOCAL enable_nestloop = off"); err != nil {
		return err
	}
	var above int64
	err = s.QueryRow(ctx, `SELECT later.job FROM pgtags.backfill_tags later JOIN pgtags.backfill_tags this USING (key)
		WHERE later.job = ANY ($1) AND this.job = $2 AND this.was_null LIMIT 1`, laterJobs, job.ID).Scan(&above)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("job %d added to rows that job %d filled: undo job %[1]d first", above, job.ID)
}
