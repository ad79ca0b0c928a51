package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

func echoLargeValues(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	large := strings.Repeat("0123456789", 2_000_000)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		if value[string](t, conn, "SELECT $1::text", mode, large) != large {
			t.Errorf("%v: the value changed", mode)
		}
	}
}

func allocated(during func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	during()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLargeMessagesPass(t *testing.T) {
	echoLargeValues(t, startProxy(t, pgwire.Config{}).connect(t))
	echoLargeValues(t, startProxyOn(t, pgwire.Config{}, anonymousListener{must(net.Listen("tcp", "127.0.0.1:0"))}).connect(t))
}

func TestLargeMessagesStream(t *testing.T) {
	const size = 40 << 20
	client := startProxy(t, hooks{}.config()).raw(t)
	query := slices.Concat(encodeLine("Q SELECT '"+strings.Repeat("x", size)+"'"), encodeLine("X"))
	var received int64
	used := allocated(func() {
		client.write(query)
		received = must(io.Copy(io.Discard, client.conn))
	})
	// The race detector makes sync.Pool drop buffers, hence the slack.
	if received < size || used > size/2 {
		t.Errorf("received %d bytes, and allocated %d", received, used)
	}
}

func TestLengthsAreCheckedBeforeAllocating(t *testing.T) {
	p := startProxy(t, pgwire.Config{MaxStatementBytes: 1 << 30})
	for _, header := range []string{"Q\x80\x00\x00\x05", "Q\xff\xff\xff\xff", "Q\x00\x00\x00\x03"} {
		client := p.raw(t)
		client.write(append(encodeLine("Q SELECT 'before'"), header...))
		if got := client.rest(); !strings.Contains(got, "before") || !strings.Contains(got, "FATAL 08P01") {
			t.Errorf("%q: %s", header, got)
		}
	}
	client := p.raw(t)
	if used := allocated(func() {
		client.write([]byte("Q\x30\x00\x00\x00SELECT"))
		_ = client.conn.(*net.TCPConn).CloseWrite()
		client.rest()
	}); used > 1<<20 {
		t.Errorf("a length alone cost %d bytes", used)
	}
}

func TestIdleListenerIsNotified(t *testing.T) {
	p := startProxy(t, hooks{}.config())
	listener := p.connect(t)
	pgtest.Exec(t, listener, "LISTEN here")
	pgtest.Exec(t, p.connect(t), "NOTIFY here, 'now'")
	if got := must(listener.WaitForNotification(bounded(t))); got.Payload != "now" {
		t.Errorf("got %+v", got)
	}
}

func TestClientThatStopsReadingStopsOnlyItsServer(t *testing.T) {
	p := startProxy(t, hooks{rewrite: commentOn, rows: editValues(func(value []byte) []byte { return value })}.config())
	client, observer := p.raw(t), p.connect(t)
	used := allocated(func() {
		client.play("Q SELECT repeat('x', 1000), generate_series(1, 100000000)")
		for range 20 {
			awaitEvent(t, observer, client.pid, "ClientWrite")
		}
	})
	if used > 64<<20 {
		t.Errorf("allocated %d bytes", used)
	}
	client.play(`until "3"`)
	_ = client.conn.Close()
	awaitExit(t, observer, client.pid)
}

func TestDirectionsProgressIndependently(t *testing.T) {
	const count = 300_000
	client := startProxy(t, hooks{}.config()).raw(t)
	go client.write(slices.Concat(bytes.Repeat(encodeLine("C S|s"), count), encodeLine("S"), encodeLine("X")))
	if got, want := string(must(io.ReadAll(client.conn))), strings.Repeat(message('3', ""), count)+message('Z', "I"); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestHalfCloseDeliversEverything(t *testing.T) {
	const rows = 200_000
	p := startProxy(t, pgwire.Config{})
	observer, client := p.connect(t), p.raw(t)
	pgtest.Exec(t, observer, "CREATE TABLE t (n int)")
	script := slices.Concat([]string{"Q COPY t FROM STDIN"}, slices.Repeat([]string{"d 1"}, rows), []string{"c", "Q COPY t TO STDOUT"})
	client.play(script...)
	_ = client.conn.(*net.TCPConn).CloseWrite()
	got := string(must(io.ReadAll(client.conn)))
	if strings.Count(got, message('d', "1\n")) != rows || !strings.HasSuffix(got, message('C', fmt.Sprint("COPY ", rows, "\x00"))+message('Z', "I")) {
		t.Errorf("got %d bytes", len(got))
	}
	awaitExit(t, observer, client.pid)
}

func TestIdleSessionsAreSmall(t *testing.T) {
	const count = 40
	p := startProxy(t, hooks{rewrite: commentOn}.config())
	before := inUse()
	for range count {
		client := p.raw(t)
		client.play("P |SELECT $1, generate_series(1, 3)", "B ||"+strings.Repeat("x", 100_000), "E |", "S", "until ReadyForQuery")
		client.frontend, client.trace = nil, nil
	}
	if each := (inUse() - before) / count; each > 48<<10 {
		t.Errorf("a session holds %d bytes", each)
	}
}

func TestBusySessionsGetTheirOwnBytes(t *testing.T) {
	config := hooks{rewrite: commentOn, rows: editValues(bytes.Clone)}.config()
	config.Wants = func(text []byte) bool { return bytes.Contains(text, []byte("wanted")) }
	config.CertFile, config.KeyFile = pgtest.NewCertificate(t)
	p, ctx := startProxy(t, config), bounded(t)
	var clients sync.WaitGroup
	for i := range 12 {
		conn := p.connect(t, []string{"sslmode=disable", "sslmode=require"}[i%2])
		sql := []string{"SELECT $1::text", "SELECT $1::text", "SELECT $1::text AS wanted"}[i%3]
		clients.Go(func() {
			for turn := range 60 {
				var got string
				want := strings.Repeat(fmt.Sprint(i, turn), 1<<(turn%17))
				if err := conn.QueryRow(ctx, sql, want).Scan(&got); err != nil || got != want {
					t.Errorf("client %d, turn %d: %d bytes, %v", i, turn, len(got), err)
					return
				}
			}
		})
	}
	clients.Wait()
}
