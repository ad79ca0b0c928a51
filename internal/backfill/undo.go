package backfill

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// UndoOptions say which job to undo, and how.
type UndoOptions struct {
	Table string
	// Job 0 is the role's only one on the table that is unfinished or has anything to undo.
	Job int64
	// IncludeUnsure also takes out the tags that a person may have written.
	IncludeUnsure bool
	Pace
}

// An UndoResult says what became of a job's rows.
type UndoResult struct {
	Job int64
	// Tags, Rows and Suggestions count what this process took back, and GoneRows the rows that had nothing to give.
	Tags, Rows, Suggestions, GoneRows int64
	// UnsureRows keep tags that may be a person's. The keys of MissingRows are not in the table.
	UnsureRows, MissingRows int64
	// KeptTriggers says why the table still has triggers that no job needs.
	KeptTriggers error
}

// undecided is the condition for an entry of the record that undo may take back.
const undecided = "state IN ('suggested', 'written', 'unsure')"

// Undo takes back a job's suggestions, and the tags that are known to be its guesses. It keeps
// people's decisions, and the record of tags that may be theirs. Like Run, it can be resumed and shared.
func Undo(ctx context.Context, config *pgx.ConnConfig, options UndoOptions) (UndoResult, error) {
	s, err := open(ctx, config, options.Wait)
	if err != nil {
		return UndoResult{}, err
	}
	defer s.close()
	t, job, err := startUndo(ctx, s, options)
	if err != nil {
		return UndoResult{}, err
	}
	tally := &undoTally{result: UndoResult{Job: job.ID}}
	q := queue{job: job.ID, state: undoing, target: t, newTask: func(s session) task {
		return (&undoer{writer: writer{session: s, table: t, job: job.ID}, includeUnsure: options.IncludeUnsure, tally: tally}).do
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
	result := tally.result
	if err := t.countWhatIsLeft(ctx, s, &result); err != nil {
		return result, err
	}
	result.KeptTriggers, err = t.untrack(ctx, s)
	return result, err
}

// startUndo stops the job, and queues its keys unless an earlier undo has.
func startUndo(ctx context.Context, s session, options UndoOptions) (t *target, job Job, err error) {
	err = s.transact(ctx, func() (err error) {
		if t, err = describe(ctx, s, options.Table); err != nil {
			return err
		}
		if job, err = t.jobToUndo(ctx, s, options.Job); err != nil {
			return err
		}
		return t.prepareUndo(ctx, s, job)
	})
	if err != nil {
		return nil, Job{}, err
	}
	if job.State == watching {
		if err := t.stopWatch(ctx, s, job.ID); err != nil {
			return nil, Job{}, err
		}
	} else if job.State != undoing {
		if err := stopJob(ctx, s, job.ID, abandoned); err != nil {
			return nil, Job{}, err
		}
	}
	err = s.transact(ctx, func() error {
		if err := s.exec(ctx, "UPDATE pgtags.own_backfills SET state = 'undoing', ended = now() WHERE id = $1", job.ID); err != nil {
			return err
		}
		const chunkRows = 5000
		return s.exec(ctx, `INSERT INTO pgtags.own_backfill_chunks (job, keys) SELECT $1, array_agg(key) FROM (
				SELECT key, row_number() OVER (ORDER BY key) - 1 AS n FROM pgtags.readable_proposals WHERE storage = $2 AND job = $1 AND `+undecided+` GROUP BY key) keys
			WHERE NOT EXISTS (SELECT FROM pgtags.own_backfill_chunks WHERE job = $1) GROUP BY n / $3`, job.ID, t.storage.ID, chunkRows)
	})
	return t, job, err
}

// jobToUndo does not guess among several, or a command repeated after a kill could undo two.
func (t *target) jobToUndo(ctx context.Context, s session, id int64) (Job, error) {
	var role string
	if err := s.QueryRow(ctx, "SELECT current_user::text").Scan(&role); err != nil {
		return Job{}, err
	}
	jobs, err := findJobs(ctx, s, `target = $1::oid AND (job = $2 OR $2 = 0 AND role = current_user AND (state IN ('unfinished', 'undoing', 'watching') OR job = ANY (ARRAY(
		SELECT DISTINCT job FROM pgtags.readable_proposals WHERE storage = ANY (ARRAY(SELECT id FROM pgtags.readable_storages WHERE target = $1::oid)) AND `+undecided+"))))", t.oid, id)
	if err == nil && len(jobs) == 0 && id == 0 { // people may have decided on all that a job proposed
		jobs, err = findJobs(ctx, s, "job = (SELECT max(job) FROM pgtags.backfill_jobs WHERE target = $1::oid AND role = current_user AND rows_changed > 0)", t.oid)
	}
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
	storages, err := findStorages(ctx, s, "id = (SELECT storage FROM pgtags.own_backfills WHERE id = $1)", job.ID)
	if err != nil {
		return err
	} else if len(storages) == 0 {
		return errNoJob(t.label)
	}
	t.storage, t.tags = storages[0], column{Name: job.TagsColumn}
	if err := t.useKey(ctx, s, job.KeyColumns); err != nil {
		return err
	}
	if err := t.checkUpdatable(); err != nil {
		return err
	}
	others, err := findJobs(ctx, s, "target = $1::oid AND tags_column = $2 AND role = current_user AND job <> $3 AND "+isOpen, t.oid, job.TagsColumn, job.ID)
	if len(others) > 0 {
		return fmt.Errorf("job %d on %s is %s: finish or undo it first", others[0].ID, t.label, others[0].State)
	}
	return err
}

// countWhatIsLeft also makes that the job's totals of changed rows and of tags.
func (t *target) countWhatIsLeft(ctx context.Context, s session, result *UndoResult) error {
	return s.transact(ctx, func() error {
		if err := s.exec(ctx, "SELECT FROM pgtags.own_backfills WHERE id = $1 FOR NO KEY UPDATE", result.Job); err != nil {
			return err
		}
		return s.QueryRow(ctx, `WITH kept AS (`+unsureRows+`), correction AS (`+insertRecord+`
				SELECT $1, 0, rows_left - rows_changed, tags_left - tags_added, 0, 0, '{}', '{}'
				FROM pgtags.backfill_jobs, (SELECT count(*), coalesce(sum(cardinality(tags)), 0) FROM kept) k (rows_left, tags_left) WHERE job = $1)
			SELECT count(*) FILTER (WHERE found), count(*) FILTER (WHERE NOT found) FROM kept`, result.Job).Scan(&result.UnsureRows, &result.MissingRows)
	})
}
