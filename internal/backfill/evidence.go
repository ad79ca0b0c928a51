package backfill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// ownWrite keeps the table's triggers from taking a write for a person's.
	ownWrite      = "SET LOCAL pgtags.own_write = on"
	insertRewrite = "INSERT INTO pgtags.own_backfill_rewrites (job, version, keys, replaced)"
	// sharesRows is the condition for a job on table $1, on a part of it, or on a whole that it is part of.
	sharesRows = "pgtags.leaves_of(target) && pgtags.leaves_of($1::oid)"
)

func (t *target) findOtherJobs(ctx context.Context, s session, job int64) error {
	jobs, err := findJobs(ctx, s, sharesRows+" AND job <> $2 AND (rows_changed > 0 OR "+isOpen+")", t.oid, job)
	t.hasOtherJobs = len(jobs) > 0
	return err
}

// Triggers says what a command did about a job's triggers.
type Triggers struct {
	// Added says that it put them on the table.
	Added bool
	// Obstacle is what kept it from doing so.
	Obstacle error
}

// track runs a statement that takes since, and makes triggers that bear no higher number. A job can do without.
func (t *target) track(ctx context.Context, s session, statement string, since int64) (Triggers, error) {
	var owned, present bool
	err := s.QueryRow(ctx, `SELECT count(*) = count(*) FILTER (WHERE pg_has_role(relowner, 'USAGE')), count(*) = count(*) FILTER (WHERE pgtags.tracked_since(oid, $2, $3) <= $4)
		FROM pg_class WHERE oid = ANY (pgtags.leaves_of($1::oid))`, t.oid, t.key, t.tags.Name, since).Scan(&owned, &present)
	switch {
	case err != nil:
		return Triggers{}, err
	case present: // so a job that is run often takes no lock, and does not disturb autovacuum
		return Triggers{}, s.exec(ctx, statement, since)
	case !owned:
		return Triggers{Obstacle: fmt.Errorf("only the owner of %s can make them", t.label)}, nil
	}
	obstacle, err := t.alter(ctx, s, statement, since)
	return Triggers{Added: obstacle == nil, Obstacle: obstacle}, err
}

// trackOldJobs protects the role's jobs that are older than the triggers, among them perhaps the one that it resumes.
// Their rows are read in a second transaction, so that writers do not wait for that.
func (p *plan) trackOldJobs(ctx context.Context, s session, job int64) error {
	err := s.transact(ctx, func() error {
		var since int64
		err := s.QueryRow(ctx, "SELECT pgtags.unused_job_number() FROM pgtags.own_backfill_evidence WHERE id = $1 AND awaits_triggers", job).Scan(&since)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		p.triggers, err = p.track(ctx, s, fmt.Sprintf("SELECT pgtags.make_triggers(%d, $1)", job), since)
		return err
	})
	if err != nil {
		return err
	}
	return s.transact(ctx, func() error { return s.exec(ctx, "SELECT pgtags.track_old_jobs($1::oid)", p.oid) })
}

// untrack ends the tracking for a job that has no guesses, and drops what no other job needs,
// also from partitions that have been detached.
func (t *target) untrack(ctx context.Context, s session, job int64) (obstacle, err error) {
	var unneeded []uint32
	err = s.QueryRow(ctx, `WITH ended AS (UPDATE pgtags.own_backfill_evidence SET tracked = '{}' WHERE id = $2)
		SELECT ARRAY(SELECT DISTINCT tgrelid FROM pg_trigger
			WHERE tgrelid = ANY (pgtags.leaves_of($1::oid) || (SELECT tracked FROM pgtags.own_backfill_evidence WHERE id = $2)) AND tgfoid = 'pgtags.note_edit'::regproc
			AND tgrelid <> ALL (ARRAY(SELECT unnest(tracked) FROM pgtags.readable_backfill_evidence JOIN pgtags.backfill_jobs ON job = id
				WHERE id <> $2 AND tracked <> '{}' AND (rows_changed > 0 OR state = 'unfinished'))))`, t.oid, job).Scan(&unneeded)
	if err == nil {
		err = s.exec(ctx, "SELECT pgtags.prune_evidence()")
	}
	if err != nil || len(unneeded) == 0 {
		return nil, err
	}
	return t.alter(ctx, s, "SELECT pgtags.untrack_edits(leaf) FROM unnest($1::oid[]) leaf", unneeded)
}

// alter runs a statement that locks out the table's writers, who queue behind it while it waits.
// So it waits briefly, several times. The server's refusal is an obstacle, and leaves the transaction usable.
func (t *target) alter(ctx context.Context, s session, statement string, argument any) (obstacle, err error) {
	const tries = 10
	if err := s.exec(ctx, beforeLocking+"; SAVEPOINT before_lock"); err != nil {
		return nil, err
	}
	// This lock is in no writer's way, and after a second it makes autovacuum give up its own.
	err = s.exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = '3s'; LOCK %s IN SHARE UPDATE EXCLUSIVE MODE; SET LOCAL lock_timeout = %d; SAVEPOINT before_try",
		t.name, workerLockTimeout.Milliseconds()))
	if err == nil {
		err = s.exec(ctx, statement, argument)
		for try := 1; try < tries && isContention(err); try++ {
			if err := s.exec(ctx, "ROLLBACK TO before_try"); err != nil {
				return nil, err
			}
			time.Sleep(workerLockTimeout)
			err = s.exec(ctx, statement, argument)
		}
	}
	failure, refused := errors.AsType[*pgconn.PgError](err)
	if !refused {
		return nil, err
	}
	obstacle = errors.New(failure.Message)
	if isContention(err) {
		obstacle = fmt.Errorf("other sessions kept %s locked", t.label)
	}
	return obstacle, s.exec(ctx, "ROLLBACK TO before_lock")
}
