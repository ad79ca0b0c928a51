package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

const (
	// pollInterval is how long an idle worker sleeps. NOTIFY would be sooner, but it makes all of
	// a server's notifying transactions commit one at a time, and it can fail them.
	pollInterval = 200 * time.Millisecond
	// checkInterval is how often a process reads the job's state, its backlog and the active model.
	checkInterval = 500 * time.Millisecond
	// upkeepInterval is how often it makes missing triggers, such as those of a new partition.
	upkeepInterval = 10 * time.Second

	shortestRetry, longestRetry = 250 * time.Millisecond, 8 * time.Second
)

var (
	errStopped  = errors.New("the job was stopped")
	errNewModel = errors.New("another model is active")
)

// WatchOptions describe a job that keeps a table tagged. It takes no filter, and cannot be abandoned.
type WatchOptions struct {
	Options
	Logger *slog.Logger
	// Report is called twice a second while rows are being tagged. While that fails, it is called
	// before each new try that reaches the database, since that is when the backlog matters most.
	Report func(backlog Backlog, tagging bool)
}

// A Backlog is the work that waits for all of a job's workers.
type Backlog struct {
	// Rows is an estimate while the whole table is queued.
	Rows   int64
	Oldest time.Duration
}

// Watch tags a table, and then its new and changed rows, until ctx ends or the job is stopped. It joins the table's
// job if there is one. Once it has begun, it starts over after any error, such as a restart of the server.
func Watch(ctx context.Context, config *pgx.ConnConfig, options WatchOptions) error {
	w := &watcher{config: config, options: options}
	for pause := shortestRetry; ctx.Err() == nil; {
		began := time.Now()
		switch err := w.run(ctx); {
		case errors.Is(err, errStopped):
			options.Logger.Info("the job was stopped, or its table is gone", "job", w.job)
			return nil
		case ctx.Err() != nil, errors.Is(err, errNewModel):
			continue
		case w.job == 0:
			return err
		default:
			if time.Since(began) > longestRetry {
				pause = shortestRetry
			}
			options.Logger.Error("cannot tag rows", "error", err, "retry", pause)
		}
		_ = sleep(ctx, pause) // the loop looks at ctx
		pause = min(2*pause, longestRetry)
	}
	return nil
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

type watcher struct {
	config  *pgx.ConnConfig
	options WatchOptions
	// job is 0 until it has begun.
	job int64
}

// run works with one model and one set of connections, and always ends in an error.
func (w *watcher) run(ctx context.Context) error {
	s, err := open(ctx, w.config, w.options.Wait)
	if err != nil {
		return err
	}
	defer s.close()
	if w.job != 0 {
		status, err := w.report(ctx, s, false)
		if err != nil {
			return err
		}
		w.options.Table = status.table // it may have been renamed
	}
	p, err := newPlan(ctx, s, w.options.Options, true)
	if err != nil {
		return err
	}
	defer p.scorer.Close()
	if w.job != 0 && p.current.ID != w.job {
		return errStopped
	}
	job, err := p.joinWatch(ctx, s)
	if err != nil {
		return err
	}
	w.job = job.ID
	w.options.Logger.Info("watching", "job", job.ID, "table", job.Table, "model", p.modelName)

	q := p.queue(job)
	workers, ctx := errgroup.WithContext(ctx)
	for range w.options.Workers {
		workers.Go(func() error { return p.serveQueue(ctx, w.config, q) })
	}
	workers.Go(func() error { return w.supervise(ctx, s, p) })
	return workers.Wait()
}

type watchStatus struct{ table, activeModel string }

// report passes the backlog on. It fails with errStopped if the job no longer watches its table.
func (w *watcher) report(ctx context.Context, s session, tagging bool) (status watchStatus, err error) {
	var backlog Backlog
	err = s.QueryRow(ctx, `SELECT target::text, (SELECT model FROM pgtags.active), backlog, coalesce(clock_timestamp() - oldest, '0') FROM pgtags.watches WHERE job = $1`, w.job).
		Scan(&status.table, &status.activeModel, &backlog.Rows, &backlog.Oldest)
	if errors.Is(err, pgx.ErrNoRows) {
		return status, errStopped
	} else if err != nil {
		return status, err
	}
	w.options.Report(backlog, tagging)
	return status, nil
}

// joinWatch starts or joins the job. A model that has been activated since must pass the same checks as the first.
func (p *plan) joinWatch(ctx context.Context, s session) (Job, error) {
	var role string
	if err := s.QueryRow(ctx, "SELECT current_user::text").Scan(&role); err != nil {
		return Job{}, err
	}
	if p.resumes() && p.current.Role != role {
		return Job{}, fmt.Errorf("role %s watches %s in job %d, and only that role can share or stop it", p.current.Role, p.label, p.current.ID)
	}
	job, err := p.join(ctx, s)
	if err != nil {
		return job, err
	}
	if job.Checksum != p.checksum {
		if err := p.checkContents(ctx, s); err != nil {
			return job, err
		}
		if err := s.exec(ctx, "UPDATE pgtags.own_backfills SET model = $2, checksum = $3 WHERE id = $1", job.ID, p.modelName, p.checksum); err != nil {
			return job, err
		}
	}
	return job, p.keepTriggers(ctx, s, job.ID)
}

// keepTriggers makes the triggers that the job lacks.
func (p *plan) keepTriggers(ctx context.Context, s session, job int64) error {
	if err := s.transact(ctx, func() error { return p.makeWatchTriggers(ctx, s, job) }); err != nil || p.options.Suggest {
		return err
	}
	triggers, err := p.track(ctx, s)
	return cmp.Or(err, p.errTriggers(triggers))
}

func (t *target) makeWatchTriggers(ctx context.Context, s session, job int64) error {
	triggers, err := t.makeTriggers(ctx, s, "pgtags.missing_watch_triggers($1)", "SELECT pgtags.make_watch_triggers($1)", job)
	return cmp.Or(err, t.errTriggers(triggers))
}

func (t *target) errTriggers(triggers Triggers) error {
	if triggers.Obstacle == nil {
		return nil
	}
	return fmt.Errorf("watching %s needs triggers: %w", t.label, triggers.Obstacle)
}

// supervise reports the backlog, and returns when the workers must end or begin again.
func (w *watcher) supervise(ctx context.Context, s session, p *plan) error {
	for lastUpkeep := time.Now(); ; {
		// Sleeping first keeps workers that fail at once from being reported as tagging.
		if err := sleep(ctx, checkInterval); err != nil {
			return err
		}
		status, err := w.report(ctx, s, true)
		if err != nil {
			return err
		}
		if w.options.Model == "" && status.activeModel != p.modelName {
			return errNewModel
		}
		if time.Since(lastUpkeep) > upkeepInterval {
			if err := cmp.Or(p.keepTriggers(ctx, s, w.job), mergeRecords(ctx, s, w.job)); err != nil && ctx.Err() == nil {
				w.options.Logger.Warn("upkeep failed, and will be tried again", "error", err)
			}
			lastUpkeep = time.Now()
		}
	}
}

// mergeRecords adds up the counts that each transaction has stored, so that they do not grow without end. An idle job writes nothing.
func mergeRecords(ctx context.Context, s session, job int64) error {
	const mergeable = "FROM pgtags.own_backfill_records WHERE job = $1 AND rows_rejected = 0 AND rows_read < 1e6"
	return s.transact(ctx, func() error {
		return s.exec(ctx, `WITH old AS (DELETE `+mergeable+` AND (SELECT count(*) `+mergeable+`) > 1 RETURNING *)
			`+insertRecord+` SELECT $1, sum(rows_read), sum(rows_changed), sum(tags_added), 0, sum(unreadable_hours), '{}', '{}' FROM old HAVING count(*) > 0`, job)
	})
}

// StopWatching ends the role's jobs that watch a table, and drops the triggers that fill their queues. Their tags stay.
func StopWatching(ctx context.Context, config *pgx.ConnConfig, table string, wait time.Duration) (stopped []int64, err error) {
	s, err := open(ctx, config, wait)
	if err != nil {
		return nil, err
	}
	defer s.close()
	t, err := describe(ctx, s, table)
	if err != nil {
		return nil, err
	}
	jobs, err := findJobs(ctx, s, "target = $1::oid AND role = current_user AND (state = 'watching' OR EXISTS (SELECT FROM pgtags.triggers_called("+watchTriggers("job")+")))", t.oid)
	if err == nil && len(jobs) == 0 {
		err = fmt.Errorf(`you have no job that watches %s: see "pgtags backfill jobs"`, t.label)
	}
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if err := t.stopWatch(ctx, s, job.ID); err != nil {
			return stopped, err
		}
		stopped = append(stopped, job.ID)
	}
	return stopped, nil
}

// watchTriggers is the SQL for the start of the names of a job's triggers.
func watchTriggers(job string) string { return "'pgtags_watch_' || " + job + " || '_'" }

// stopWatch ends the job first, so that no worker makes the triggers again. Dropping them waits for
// the writers who may still be queueing rows, so the queue is emptied once more.
func (t *target) stopWatch(ctx context.Context, s session, job int64) error {
	if err := stopJob(ctx, s, job, done); err != nil {
		return err
	}
	err := s.transact(ctx, func() error {
		obstacle, err := t.alter(ctx, s, "SELECT pgtags.drop_triggers("+watchTriggers("$1::int8")+")", job)
		if obstacle != nil {
			return fmt.Errorf(`job %d is stopped and its triggers do nothing, but they remain until "pgtags watch stop" is run again: %w`, job, obstacle)
		}
		return err
	})
	if err != nil {
		return err
	}
	return stopJob(ctx, s, job, done)
}
