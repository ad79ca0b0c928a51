//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
)

const (
	workerName = "soak worker"
	// A job that outlasts this has hung.
	jobTimeout            = time.Minute
	meanJobsPerConnection = 60
)

// errWrong marks the failures that no fault excuses.
var errWrong = errors.New("wrong answer")

// A worker is one client at a time, of either proxy.
type worker struct {
	*soak
	random     *rand.Rand
	firstOwned int

	conn *pgx.Conn // nil between connections
	era  int64     // the saboteur's, when conn was opened
}

func (w *worker) run(ctx context.Context) error {
	defer w.disconnect()
	for w.governor.admit(ctx) {
		if err := w.attempt(context.WithoutCancel(ctx), w.chooseJob()); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) chooseJob() job {
	for {
		if j := jobs[w.random.IntN(len(jobs))]; w.random.IntN(j.rarity) == 0 {
			return j
		}
	}
}

func (w *worker) attempt(ctx context.Context, j job) error {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	err := w.connect(ctx)
	if err == nil {
		err = j.run(w, ctx)
	}
	if err == nil {
		w.count(j.label(), 1)
		if w.random.IntN(meanJobsPerConnection) == 0 {
			w.disconnect()
		}
		return nil
	}

	code := "a closed connection"
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	if fromServer {
		code = failure.Code
	}
	lostServer := !fromServer || pgerrcode.IsConnectionException(code) || code == pgerrcode.AdminShutdown || code == pgerrcode.CannotConnectNow
	if errors.Is(err, errWrong) || ctx.Err() != nil || !lostServer || !w.saboteur.excuses(w.era, w.conn) {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	w.count("errors that a fault explains: "+code, 1)
	w.disconnect()
	sleep(ctx, 200*time.Millisecond)
	return nil
}

func (w *worker) connect(ctx context.Context) (err error) {
	if w.conn != nil {
		return nil
	}
	login := w.logins[w.random.IntN(len(w.logins))].Copy()
	login.RuntimeParams["application_name"] = workerName
	w.era = w.saboteur.era.Load()
	if w.conn, err = pgx.ConnectConfig(ctx, login); err == nil {
		w.count("connections", 1)
	}
	return err
}

func (w *worker) disconnect() {
	if w.conn != nil {
		_ = w.conn.Close(context.Background()) // It may be broken on purpose.
		w.conn = nil
	}
}

// verify checks a query's rows. If it failed, those that came first must still be right.
func (w *worker) verify(got, want []stack.Row, err error) error {
	if err != nil && len(got) < len(want) {
		want = want[:len(got)]
	}
	if difference := stack.Compare(got, want); difference != nil {
		return fmt.Errorf("%w: %w", errWrong, difference)
	}
	w.count("rows verified", len(got))
	return err
}
