//go:build soak

package soak

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
)

const maxStall = 8 * time.Second

// An endless query repeats the places, with padding that soon fills every buffer.
type endless struct {
	pgx.Rows
	worker    *worker
	threshold float64
}

func (w *worker) startEndless(ctx context.Context) (*endless, error) {
	q := &endless{worker: w, threshold: w.span(1).threshold}
	expression := pick(w, streamed, readAhead, asked)
	padding := map[string]int{streamed: 1 << 10, readAhead: 4 << 10, asked: 64 << 10}[expression]
	var err error
	q.Rows, err = w.conn.Query(ctx, "SELECT id, "+expression+", repeat('x', $2) FROM places, generate_series(1, 10000)", w.protocol(), q.threshold, padding)
	return q, err
}

// read verifies up to so many rows, or with a negative limit all that come.
func (q *endless) read(limit int) error {
	for ; limit != 0 && q.Next(); limit-- {
		var row stack.Row
		if err := q.Scan(&row.ID, &row.Tags, nil); err != nil {
			return fmt.Errorf("%w: %w", errWrong, err)
		}
		if err := q.worker.verify([]stack.Row{row}, q.worker.want(span{q.threshold, row.ID, row.ID}), nil); err != nil {
			return err
		}
	}
	return q.Err()
}

func (w *worker) cancel(ctx context.Context) error { return w.cancelAfter(ctx, 0) }

// stall stops reading in the middle of a result, then goes on.
func (w *worker) stall(ctx context.Context) error {
	return w.cancelAfter(ctx, time.Duration(w.random.Int64N(int64(maxStall))))
}

func (w *worker) cancelAfter(ctx context.Context, stall time.Duration) error {
	q, err := w.startEndless(ctx)
	if err != nil {
		return err
	}
	if err := q.read(1); err != nil {
		return err
	}
	sleep(ctx, stall)
	if err := q.read(w.random.IntN(200)); err != nil {
		return err
	}
	if err := w.conn.PgConn().CancelRequest(ctx); err != nil {
		return err
	}
	err = q.read(-1)
	if err == nil {
		return fmt.Errorf("%w: a cancelled query succeeded", errWrong)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != pgerrcode.QueryCanceled {
		return err
	}
	return w.query(ctx, readAhead, w.span(50))
}

func (w *worker) vanishInQuery(ctx context.Context) error {
	q, err := w.startEndless(ctx)
	if err != nil {
		return err
	}
	if err := q.read(w.random.IntN(100)); err != nil {
		return err
	}
	return w.vanish()
}

// vanishInTransaction must lose its uncommitted tags and its locks.
func (w *worker) vanishInTransaction(ctx context.Context) error {
	s := w.spanWithin(w.firstOwned, placesEach(), min(200, placesEach()))
	if err := w.store(ctx, s); err != nil {
		return err
	}
	if err := w.storeUncommitted(ctx, s); err != nil {
		return err
	}
	if err := w.vanish(); err != nil {
		return err
	}
	if err := w.connect(ctx); err != nil {
		return err
	}
	return w.expectStored(ctx, s)
}

// vanishInLogin sends some or all of a start-up packet.
func (w *worker) vanishInLogin(ctx context.Context) error {
	login := pick(w, w.logins...)
	startup := pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30,
		Parameters:      map[string]string{"user": login.User, "database": login.Database},
	}
	packet, err := startup.Encode(nil)
	if err != nil {
		return err
	}
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(login.Host, strconv.Itoa(int(login.Port))))
	if err != nil {
		return err
	}
	_, err = socket.Write(packet[:pick(w, len(packet), w.random.IntN(len(packet)))])
	return errors.Join(err, w.drop(socket))
}

func (w *worker) vanish() error {
	socket := w.conn.PgConn().Conn()
	w.conn = nil
	return w.drop(socket)
}

// drop ends a connection beneath TLS and the protocol, by a FIN or a reset.
func (w *worker) drop(socket net.Conn) error {
	if secure, ok := socket.(*tls.Conn); ok {
		socket = secure.NetConn()
	}
	return errors.Join(socket.(*net.TCPConn).SetLinger(pick(w, -1, 0)), socket.Close())
}
