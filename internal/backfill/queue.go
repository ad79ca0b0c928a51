package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// Pace says how a command shares the server with others.
type Pace struct {
	// Workers is the number of transactions at once, each on a connection of its own.
	Workers int
	// Wait is how long to go on trying when all the rows that are left are locked.
	Wait time.Duration
	// Progress, if set, is called a few times a second. A total of 0 is unknown.
	Progress func(done, total int64)
}

const (
	// A worker waits only for a table's lock, in a trigger, or when it loses a race for a row.
	// It gives way long before Postgres would look for a deadlock and perhaps end the other side.
	workerLockTimeout = 50 * time.Millisecond
	// later is when work that met a lock is next due.
	later    = "clock_timestamp() + interval '0.2 s'"
	theChunk = "pgtags.own_backfill_chunks WHERE job = $1 AND id = $2"
	// Once rows are locked, a process that has frozen must not keep them for long.
	beforeLocking = "SET LOCAL idle_in_transaction_session_timeout = '20s'"
	// restart takes back all that a task has done, but keeps its row of the queue.
	restart = "ROLLBACK TO task"

	progressInterval = 250 * time.Millisecond
)

// A queue is a job's chunks, each of which is the work of one transaction.
type queue struct {
	job    int64
	state  string // the job's, without which nothing is taken
	target *target
	// newTask makes the task of one worker.
	newTask func(session) task
}

// A task does the work of a locked row of the queue, and deletes or postpones the row.
// It has not progressed if other sessions' locks kept it from doing anything.
type task func(ctx context.Context, id int64) (progressed bool, err error)

// drain works until the queue is empty, the job changes state, or only locked work has been
// left for pace.Wait. Meanwhile it calls report, if progress is wanted.
func (q *queue) drain(ctx context.Context, config *pgx.ConnConfig, pace Pace, report func() error) error {
	var lastProgress atomic.Pointer[time.Time]
	lastProgress.Store(new(time.Now()))
	working, stop := context.WithCancel(ctx)
	defer stop()
	workers, working := errgroup.WithContext(working)
	for range pace.Workers {
		workers.Go(func() error {
			s, err := connect(working, config, workerLockTimeout)
			if err != nil {
				return err
			}
			defer s.close()
			return q.work(working, s, pace.Wait, &lastProgress)
		})
	}
	finished := make(chan error, 1)
	go func() { finished <- workers.Wait() }()
	var ticks <-chan time.Time
	if pace.Progress != nil {
		ticks = time.Tick(progressInterval)
	}
	for {
		select {
		case err := <-finished:
			return err
		case <-ticks:
			if err := report(); err != nil {
				stop()
				return cmp.Or(err, <-finished)
			}
		}
	}
}

func (q *queue) work(ctx context.Context, s session, wait time.Duration, lastProgress *atomic.Pointer[time.Time]) error {
	const shortestPause, longestPause = 2 * time.Millisecond, 200 * time.Millisecond
	do := q.newTask(s)
	for pause := shortestPause; ; {
		progressed, err := q.step(ctx, s, do, q.takeChunk)
		if err != nil && !isContention(err) {
			return err
		}
		if progressed && err == nil {
			lastProgress.Store(new(time.Now()))
			pause = shortestPause
			continue
		}
		var left bool
		if err := s.QueryRow(ctx, "SELECT EXISTS (SELECT "+q.rows()+")").Scan(&left); err != nil {
			return err
		}
		if !left || time.Since(*lastProgress.Load()) > wait {
			return nil
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
		pause = min(pause+pause/2, longestPause)
	}
}

func (q *queue) rows() string {
	return fmt.Sprintf("FROM pgtags.own_backfill_chunks WHERE job = %d AND EXISTS (SELECT FROM pgtags.own_backfills WHERE id = %[1]d AND state = '%s')", q.job, q.state)
}

// A taker locks a row of the queue and gives it, or fails with pgx.ErrNoRows.
type taker func(context.Context, session) (id int64, err error)

// takeChunk locks a chunk that is due, and that no other worker has.
func (q *queue) takeChunk(ctx context.Context, s session) (id int64, err error) {
	// With an ORDER BY, the view's security barrier would lock every row.
	err = s.QueryRow(ctx, "SELECT id "+q.rows()+" AND due <= now() AND NOT raw LIMIT 1 FOR UPDATE SKIP LOCKED").Scan(&id)
	return id, err
}

// step runs the task on the chunk that take gives, if it gives one.
func (q *queue) step(ctx context.Context, s session, do task, take taker) (progressed bool, err error) {
	err = s.transact(ctx, func() error {
		id, err := take(ctx, s)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := q.target.hold(ctx, s); err != nil {
			return err
		}
		if err := s.exec(ctx, "SAVEPOINT task"); err != nil {
			return err
		}
		if progressed, err = do(ctx, id); !isContention(err) {
			return err
		}
		progressed = false
		return s.exec(ctx, fmt.Sprintf("%s; UPDATE pgtags.own_backfill_chunks SET due = %s WHERE job = %d AND id = %d", restart, later, q.job, id))
	})
	return progressed, err
}

// enqueue adds a chunk that takes over some of the work of the one at hand.
func (w *writer) enqueue(ctx context.Context, keys []string, due string) error {
	if len(keys) == 0 {
		return nil
	}
	return w.session.exec(ctx, "INSERT INTO pgtags.own_backfill_chunks (job, keys, size, queued, due) VALUES ($1, $2, $3, $4, "+due+")", w.job, keys, len(keys), w.queued)
}

func (w *writer) dequeue(ctx context.Context, chunk int64) error {
	return w.session.exec(ctx, "DELETE FROM "+theChunk, w.job, chunk)
}

// finish gives the job its last state if the queue is empty. The job may have been stopped by another command.
func (q *queue) finish(ctx context.Context, s session, state string) (job Job, err error) {
	err = s.transact(ctx, func() error {
		err := s.exec(ctx, "UPDATE pgtags.own_backfills SET state = $1, ended = now() WHERE id = $2 AND state = $3 AND NOT EXISTS (SELECT "+q.rows()+")",
			state, q.job, q.state)
		if err == nil {
			job, err = findJob(ctx, s, q.job)
		}
		return err
	})
	switch {
	case err != nil || job.State == state:
		return job, err
	case job.State == q.state:
		return job, fmt.Errorf("job %d is not finished: %s or some of its rows stayed locked, or a trigger or policy keeps them from changing. Run the same command again to go on",
			job.ID, job.Table)
	}
	return job, fmt.Errorf("job %d was stopped by another command, and is now %s", job.ID, job.State)
}
