package pgwire_test

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

func awaitEvent(t testing.TB, observer *pgx.Conn, pid uint32, event string) {
	t.Helper()
	eventually(t, "a wait for "+event, func() bool {
		return value[bool](t, observer, "SELECT count(*) = 1 FROM pg_stat_activity WHERE pid = $1 AND wait_event = $2", pid, event)
	})
}

func awaitExit(t testing.TB, observer *pgx.Conn, pid uint32) {
	t.Helper()
	eventually(t, "the backend's exit", func() bool {
		return value[bool](t, observer, "SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = $1", pid)
	})
}

// sleepIn starts a statement, and returns once it is in pg_sleep.
func sleepIn(t testing.TB, conn, observer *pgx.Conn, sql string, args ...any) <-chan error {
	t.Helper()
	result, ctx := make(chan error, 1), bounded(t)
	go func() {
		_, err := conn.Exec(ctx, sql, args...)
		result <- err
	}()
	awaitEvent(t, observer, conn.PgConn().PID(), "PgSleep")
	return result
}

func cancelQuery(t testing.TB, conn *pgx.Conn) {
	t.Helper()
	if err := conn.PgConn().CancelRequest(bounded(t)); err != nil {
		t.Fatal(err)
	}
}

// cancelAt sends a plaintext cancel request, and waits for the connection to close.
func cancelAt(t testing.TB, address string, pid uint32, secret []byte) {
	conn := dial(t, address)
	must(conn.Write(packet(80877102, string(binary.BigEndian.AppendUint32(nil, pid))+string(secret))))
	must(io.Copy(io.Discard, conn))
}

func TestCancelHitsOnlyItsOwnStatement(t *testing.T) {
	p := startProxy(t, pgwire.Config{})
	conn, other, observer := p.connect(t), p.connect(t), p.connect(t)
	mine := sleepIn(t, conn, observer, "SELECT pg_sleep(60)")
	theirs := sleepIn(t, other, observer, "SELECT pg_sleep(60)")
	cancelAt(t, p.address, other.PgConn().PID(), conn.PgConn().SecretKey())
	cancelQuery(t, conn)
	wantCode(t, <-mine, pgerrcode.QueryCanceled)
	for range 20 {
		cancelQuery(t, conn)
		pgtest.Exec(t, conn, "SELECT pg_sleep(0.005)")
	}
	if len(theirs) > 0 {
		t.Fatalf("another session was hit: %v", <-theirs)
	}
	cancelQuery(t, other)
	wantCode(t, <-theirs, pgerrcode.QueryCanceled)
}

func TestCancelPassesAFullProxyAndAnotherReplica(t *testing.T) {
	database := pgtest.NewDatabase(t)
	config := pgwire.Config{Upstream: &database.Config, MaxConnections: 1}
	p, replica := startProxy(t, config), startProxy(t, config)
	conn, observer := p.connect(t), pgtest.Connect(t, database)
	wantCode(t, p.try(t), pgerrcode.TooManyConnections)
	for _, address := range []string{p.address, replica.address} {
		result := sleepIn(t, conn, observer, "SELECT pg_sleep(60)")
		cancelAt(t, address, conn.PgConn().PID(), conn.PgConn().SecretKey())
		wantCode(t, <-result, pgerrcode.QueryCanceled)
	}
}

func TestCancelSkipsRowsQueuedForTheHandler(t *testing.T) {
	var runs atomic.Int64
	release := make(chan struct{})
	p := startProxy(t, hooks{rewrite: commentOn, rows: func(pgwire.Rows) error {
		runs.Add(1)
		<-release
		return nil
	}}.config())
	conn, observer := p.connect(t), pgtest.Connect(t, pgtest.NewDatabase(t))
	result, ctx := make(chan error), bounded(t)
	go func() {
		_, err := conn.Exec(ctx, "SELECT repeat('x', 100), generate_series(1, 100000000)")
		result <- err
	}()
	awaitEvent(t, observer, conn.PgConn().PID(), "ClientWrite")
	eventually(t, "a run of rows", func() bool { return runs.Load() == 1 })
	cancelQuery(t, conn)
	close(release)
	wantCode(t, <-result, pgerrcode.QueryCanceled)
	if runs.Load() != 1 {
		t.Errorf("the handler saw %d runs", runs.Load())
	}
}

func TestLateCancelLosesNoRows(t *testing.T) {
	release := make(chan struct{})
	p := startProxy(t, hooks{rewrite: commentOn, rows: editValues(func([]byte) []byte { return []byte("edited") }),
		claim: func(pgwire.Session, string) bool { <-release; return true },
	}.config())
	conn, observer := p.connect(t), pgtest.Connect(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, conn, createAsk)
	results := conn.PgConn().Exec(bounded(t), "SELECT ask('a') AS late FROM generate_series(1, 100)")
	eventually(t, "the statement's end", func() bool {
		return value[bool](t, observer, "SELECT state = 'idle' AND query ~ 'late' FROM pg_stat_activity WHERE pid = $1", conn.PgConn().PID())
	})
	cancelQuery(t, conn)
	close(release)
	if rows := must(results.ReadAll())[0].Rows; len(rows) != 100 || string(rows[99][0]) != "edited" {
		t.Errorf("got %q", rows)
	}
}

func TestLongCancelKeyOfProtocol32(t *testing.T) {
	key, received := strings.Repeat("k", 36), make(chan string, 1)
	p := startProxy(t, pgwire.Config{Upstream: mockServer(t, func(conn net.Conn, code uint32, body string) {
		if code == 80877102 {
			received <- body
			return
		}
		must(conn.Write([]byte(message('R', "\x00\x00\x00\x00") + message('K', key) + message('Z', "I"))))
		_ = conn.SetDeadline(time.Now().Add(patience))
		_, _ = conn.Read(make([]byte, 1))
	})})
	cancelQuery(t, p.connect(t, "sslmode=disable", "min_protocol_version=3.2", "max_protocol_version=3.2"))
	if got := <-received; got != key {
		t.Errorf("got key %q", got)
	}
}

func TestPanicInForwardingACancelIsOnlyLogged(t *testing.T) {
	var broken atomic.Bool
	upstream := &pgtest.NewDatabase(t).Config
	dial := upstream.DialFunc
	upstream.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if broken.Load() {
			panic("cannot dial")
		}
		return dial(ctx, network, address)
	}
	p := startProxy(t, pgwire.Config{Upstream: upstream})
	conn := p.connect(t)
	broken.Store(true)
	unknownKey := must(net.Dial("tcp", p.address))
	defer unknownKey.Close()
	must(unknownKey.Write([]byte("\x00\x00\x00\x10\x04\xd2\x16\x2e12345678")))
	must(io.ReadAll(unknownKey))
	if value[int](t, conn, "SELECT 1") != 1 || !strings.Contains(p.log.String(), "cannot dial") {
		t.Error("the panic is not in the log")
	}
}
