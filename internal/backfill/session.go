package backfill

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/migrations"
)

// A session is one connection. It keeps nothing on the server between transactions, so it
// works behind a pooler.
type session struct {
	*pgx.Conn
	// lockTimeout bounds each wait for a lock.
	lockTimeout time.Duration
	readOnly    bool
}

func connect(ctx context.Context, config *pgx.ConnConfig, lockTimeout time.Duration) (session, error) {
	config = config.Copy()
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "pgtags backfill"
	}
	conn, err := registry.Connect(ctx, config)
	return session{Conn: conn, lockTimeout: lockTimeout}, err
}

// open connects to a database whose schema is current.
func open(ctx context.Context, config *pgx.ConnConfig, lockTimeout time.Duration) (session, error) {
	if err := schema.Check(ctx, config); errors.Is(err, migrations.ErrOutdated) {
		return session{}, fmt.Errorf(`%w: run "pgtags migrate up" on it`, err)
	} else if err != nil {
		return session{}, err
	}
	return connect(ctx, config, lockTimeout)
}

func (s session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Close(ctx) // all that matters is committed
}

// Keys are stored as text, which must read back the same in any session. The idle timeout
// frees the chunk of a process that has frozen.
const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET CONSTRAINTS ALL IMMEDIATE;
	SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3; SET LOCAL jit = off;
	SET LOCAL idle_in_transaction_session_timeout = '5min'; SET LOCAL lock_timeout = %d`

// transact commits what work does on the session, unless it fails.
func (s session) transact(ctx context.Context, work func() error) error {
	options := pgx.TxOptions{BeginQuery: fmt.Sprintf(begin, max(s.lockTimeout.Milliseconds(), 1))}
	if s.readOnly {
		options.BeginQuery += "; SET TRANSACTION READ ONLY"
	}
	return pgx.BeginTxFunc(ctx, s.Conn, options, func(pgx.Tx) error { return work() })
}

func (s session) exec(ctx context.Context, statement string, arguments ...any) error {
	_, err := s.Exec(ctx, statement, arguments...)
	return err
}

// isContention reports whether another session was in the way, so that a later try may work.
func isContention(err error) bool {
	return errors.Is(err, errRecordChanged) || hasCode(err, pgerrcode.LockNotAvailable) ||
		hasCode(err, pgerrcode.DeadlockDetected) || hasCode(err, pgerrcode.SerializationFailure)
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

// refusal gives the message of an error by which a constraint, trigger or policy refuses a row.
func refusal(err error) (reason string, refused bool) {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return "", false
	}
	code := failure.Code
	return failure.Message, pgerrcode.IsDataException(code) || pgerrcode.IsIntegrityConstraintViolation(code) ||
		pgerrcode.IsPLpgSQLError(code) || code == pgerrcode.ProgramLimitExceeded || failure.Routine == "ExecWithCheckOptions"
}
