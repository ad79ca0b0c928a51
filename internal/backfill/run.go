package backfill

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

const waysOut = `Repeat its command to resume it, add --abandon to keep its tags and start anew, or run "pgtags backfill undo"`

// Run tags a table. If the role has an unfinished job on the column, Run goes on with that,
// beside any other process that is doing so. The job's totals count the work of them all.
func Run(ctx context.Context, config *pgx.ConnConfig, options Options) (Job, error) {
	s, err := open(ctx, config, options.Wait)
	if err != nil {
		return Job{}, err
	}
	defer s.close()
	p, err := newPlan(ctx, s, options, false)
	if err != nil {
		return Job{}, err
	}
	defer p.scorer.Close()
	job, err := p.join(ctx, s)
	if err != nil {
		return Job{}, err
	}
	if err := p.start(ctx, s, job); err != nil {
		return job, err
	}
	q := p.queue(job)
	err = q.drain(ctx, config, options.Pace, func() error {
		now, err := findJob(ctx, s, job.ID)
		options.Progress(now.RowsRead, p.rows)
		return err
	})
	if err != nil {
		return job, err
	}
	if job, err = q.finish(ctx, s, done); err != nil || job.RowsChanged > 0 || !options.Trigger {
		return job, err
	}
	_, err = p.untrack(ctx, s) // triggers that have to stay do no harm
	return job, err
}

// start has the record follow people's edits, and tells the user.
func (p *plan) start(ctx context.Context, s session, job Job) (err error) {
	notes := Notes{MissingInputs: p.missingInputs(), Junction: p.junctionNote(), OtherStarter: p.replacesStarter(job)}
	if p.options.Trigger && !p.options.Suggest {
		if notes.Triggers, err = p.track(ctx, s); err != nil {
			return err
		}
	}
	if p.options.Started != nil {
		p.options.Started(job, notes)
	}
	return nil
}

func (p *plan) queue(job Job) *queue {
	return &queue{job: job.ID, state: p.state(), target: p.target, newTask: func(s session) task {
		return (&tagger{writer: writer{session: s, table: p.target, job: job.ID}, batch: batch{plan: p}}).do
	}}
}

// state is that of the plan's job while it runs.
func (p *plan) state() string {
	if p.watches {
		return watching
	}
	return unfinished
}

// join gives the job to work on, which it starts if need be.
func (p *plan) join(ctx context.Context, s session) (job Job, err error) {
	if err := p.checkUpdatable(); err != nil {
		return Job{}, err
	}
	if p.resumes() || p.current.State == undoing {
		return p.current, p.checkResumable(p.current)
	}
	if err := p.checkContents(ctx, s); err != nil {
		return Job{}, err
	}
	if p.current.State == unfinished {
		if err := stopJob(ctx, s, p.current.ID, abandoned); err != nil {
			return Job{}, err
		}
	}
	// Of processes that start together, one makes the job and the others find it. Should it
	// be finished by then, they make another, which has nothing to add.
	for job.ID == 0 && err == nil {
		err = s.transact(ctx, func() (err error) {
			if err := p.saveStorage(ctx, s); err != nil {
				return err
			}
			if err = p.createJob(ctx, s); err == nil {
				job, err = p.openJob(ctx, s)
			}
			return err
		})
	}
	if err != nil {
		return Job{}, err
	}
	return job, p.checkResumable(job)
}

// createJob does nothing if the role has an open job on the column.
func (p *plan) createJob(ctx context.Context, s session) error {
	settings, err := json.Marshal(p.settings())
	if err != nil {
		return err
	}
	// The view checks the chunk against the jobs that were there when its statement began.
	rows, _ := s.Query(ctx, `INSERT INTO pgtags.own_backfills (target, first_name, first_oid, key_columns, tags_column, model, checksum, settings, storage, state)
		SELECT oid, (pg_identify_object(tableoid, oid, 0)).identity, oid, $2, $3, $4, $5, $6, $7, $8
		FROM pg_class WHERE oid = $1 ON CONFLICT DO NOTHING RETURNING id`, // CollectRows reports it
		p.oid, p.storage.KeyColumns, p.tags.Name, p.modelName, p.checksum, string(settings), p.storage.ID, p.state())
	created, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	switch {
	case err != nil || len(created) == 0:
		return err
	case p.watches:
		return p.makeWatchTriggers(ctx, s, created[0])
	}
	return p.queueTable(ctx, s, created[0], nil)
}

// queueTable queues the keys up to the highest. They have waited since a time, which may be nil for now.
func (p *plan) queueTable(ctx context.Context, s session, job int64, since *time.Time) error {
	last, err := p.lastKey(ctx, s)
	if err != nil || last == nil {
		return err
	}
	return s.exec(ctx, "INSERT INTO pgtags.own_backfill_chunks (job, through, unsplit, queued) VALUES ($1, $2, true, coalesce($3, now()))", job, last, since)
}

func (p *plan) checkResumable(job Job) error {
	if job.State == undoing {
		return fmt.Errorf(`job %d on %s is half undone: run "pgtags backfill undo" again first`, job.ID, p.label)
	}
	differs := func(what, theirs, ours string) error {
		if p.watches {
			return fmt.Errorf(`job %d watches %s, and its %s is %s, not %s. Give the same flags, or first run "pgtags watch stop"`, job.ID, p.label, what, theirs, ours)
		}
		return fmt.Errorf("job %d on %s is unfinished, and its %s is %s, not %s. %s", job.ID, p.label, what, theirs, ours, waysOut)
	}
	if !p.watches && job.Checksum != p.checksum && !p.replacesStarter(job) {
		return differs("model", fmt.Sprintf("%s (%.12s)", job.Model, job.Checksum), fmt.Sprintf("%s (%.12s)", p.modelName, p.checksum))
	}
	settings := p.settings()
	if _, recorded := job.Settings[geometrySetting]; !recorded {
		delete(settings, geometrySetting) // a job of an older pgtags overlooked the column
	}
	for _, flag := range slices.Concat(slices.Sorted(maps.Keys(settings)), slices.Sorted(maps.Keys(job.Settings))) {
		if settings[flag] != job.Settings[flag] {
			return differs("--"+flag, fmt.Sprintf("%q", job.Settings[flag]), fmt.Sprintf("%q", settings[flag]))
		}
	}
	return nil
}
