package backfill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Triggers says what a command did about the triggers that follow people's edits.
type Triggers struct {
	// Added says that it put them on the table.
	Added bool
	// Obstacle is what kept it from doing so.
	Obstacle error
}

// track lets the record follow people's edits. A job can do without. The rows are read in a
// second transaction, so that writers do not wait for that.
func (t *target) track(ctx context.Context, s session) (triggers Triggers, err error) {
	err = s.transact(ctx, func() (err error) {
		triggers, err = t.makeTriggers(ctx, s, "pgtags.missing_edit_triggers($1)", "SELECT pgtags.make_edit_triggers($1)", t.storage.ID)
		return err
	})
	if err != nil {
		return triggers, err
	}
	return triggers, s.transact(ctx, func() error { return s.exec(ctx, "SELECT pgtags.track_edits($1)", t.storage.ID) })
}

// makeTriggers runs a statement that makes the triggers that a function lists as missing. If there
// are none it takes no lock, so a job that is run often does not disturb autovacuum.
func (t *target) makeTriggers(ctx context.Context, s session, listMissing, statement string, argument any) (Triggers, error) {
	var owned *bool
	err := s.QueryRow(ctx, "SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM "+listMissing+" JOIN pg_class ON oid = relation", argument).Scan(&owned)
	switch {
	case err != nil || owned == nil:
		return Triggers{}, err
	case !*owned:
		return Triggers{Obstacle: fmt.Errorf("only the owner of %s can make them", t.label)}, nil
	}
	obstacle, err := t.alter(ctx, s, statement, argument)
	return Triggers{Added: obstacle == nil, Obstacle: obstacle}, err
}

// untrack drops the triggers if the table has no guesses and no job is adding any, also from partitions that have been detached.
func (t *target) untrack(ctx context.Context, s session) (obstacle, err error) {
	err = s.transact(ctx, func() error {
		var needless bool
		err := s.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pgtags.own_storages WHERE id = $1) AND EXISTS (SELECT FROM pgtags.triggers_called('pgtags_' || $1 || '_'))
			AND NOT EXISTS (SELECT FROM pgtags.backfill_jobs WHERE storage = $1 AND state IN ('unfinished', 'watching'))
			AND NOT EXISTS (SELECT FROM pgtags.readable_proposals WHERE storage = $1 AND state = 'written')`, t.storage.ID).Scan(&needless)
		if err == nil && needless {
			obstacle, err = t.alter(ctx, s, "SELECT pgtags.drop_triggers('pgtags_' || $1::int || '_')", t.storage.ID)
		}
		return err
	})
	return obstacle, err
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
