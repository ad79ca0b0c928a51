package pgwire_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 30 * time.Second

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func wantCode(t testing.TB, err error, code string) {
	t.Helper()
	var pgErr *pgconn.PgError
	if !errors.As(err, &pgErr) || pgErr.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

// A proxy is a running Server, with what a client needs to reach the upstream's database.
type proxy struct {
	*pgwire.Server
	address  string
	upstream *pgconn.Config
	log      *sharedBuffer
}

func startProxy(t testing.TB, config pgwire.Config) *proxy {
	return startProxyOn(t, config, must(net.Listen("tcp", "127.0.0.1:0")))
}

// startProxyOn uses a new database, unless the configuration has an upstream.
func startProxyOn(t testing.TB, config pgwire.Config, listener net.Listener) *proxy {
	t.Helper()
	if config.Upstream == nil {
		config.Upstream = &pgtest.NewDatabase(t).Config
	}
	log := &sharedBuffer{}
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	server := must(pgwire.NewServer(config))
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		if err := <-served; err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(log)
		}
	})
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return &proxy{Server: server, address: "127.0.0.1:" + port, upstream: config.Upstream, log: log}
}

// url logs in as the upstream's user, unless the libpq options say otherwise.
func (p *proxy) url(options ...string) string {
	return (&url.URL{
		Scheme: "postgres", User: url.UserPassword(p.upstream.User, p.upstream.Password),
		Host: p.address, Path: p.upstream.Database, RawQuery: strings.Join(options, "&"),
	}).String()
}

func (p *proxy) config(options ...string) *pgx.ConnConfig {
	return must(pgx.ParseConfig(p.url(options...)))
}

func (p *proxy) connect(t testing.TB, options ...string) *pgx.Conn {
	t.Helper()
	return pgtest.Connect(t, p.config(options...))
}

// try logs in, runs a query and logs out.
func (p *proxy) try(t testing.TB, options ...string) error {
	conn, err := pgx.ConnectConfig(bounded(t), p.config(options...))
	if err != nil {
		return err
	}
	return errors.Join(conn.Ping(bounded(t)), conn.Close(bounded(t)))
}

func value[T any](t testing.TB, conn *pgx.Conn, sql string, args ...any) T {
	t.Helper()
	var result T
	if err := conn.QueryRow(bounded(t), sql, args...).Scan(&result); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// hooks make a Handler out of the functions that a test cares about.
type hooks struct {
	rewrite func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite
	rows    func(rows pgwire.Rows) error
	claim   func(s pgwire.Session, message string) bool
	finish  func(tag []byte) []pgwire.Notice
	ready   func(status byte)
	close   func()

	session pgwire.Session
}

const claimCode = "PT001"

func (h hooks) config() pgwire.Config {
	return pgwire.Config{ClaimCode: claimCode, NewHandler: func(s pgwire.Session) pgwire.Handler {
		bound := h
		bound.session = s
		return bound
	}}
}

func (h hooks) Rewrite(ctx context.Context, text []byte) *pgwire.Rewrite {
	if h.rewrite == nil {
		return nil
	}
	return h.rewrite(ctx, h.session, string(text))
}

func (h hooks) Rows(_ context.Context, rows pgwire.Rows) error {
	if h.rows == nil {
		return nil
	}
	return h.rows(rows)
}

func (h hooks) Claim(_ context.Context, message []byte) bool {
	return h.claim != nil && h.claim(h.session, string(message))
}

func (hooks) Admit() <-chan struct{} { return nil }

func (hooks) Amend(string) *pgwire.Notice { return nil }

func (h hooks) Finish(tag []byte) []pgwire.Notice {
	if h.finish == nil {
		return nil
	}
	return h.finish(tag)
}

func (h hooks) Ready(status byte) {
	if h.ready != nil {
		h.ready(status)
	}
}

func (h hooks) Close() {
	if h.close != nil {
		h.close()
	}
}

// commentOn is a rewrite that moves the text and changes nothing else.
func commentOn(_ context.Context, _ pgwire.Session, text string) *pgwire.Rewrite {
	const comment = "/* rewritten */"
	return &pgwire.Rewrite{Text: []byte(comment + text), Position: func(at int) int { return at - len(comment) }}
}

// editValues is a rows hook that puts each value through edit.
func editValues(edit func(value []byte) []byte) func(pgwire.Rows) error {
	return func(rows pgwire.Rows) error {
		var values [][]byte
		for row := range rows.Len() {
			values = rows.Values(values[:0], row)
			for column, value := range values {
				rows.Replace(row, column, edit(value))
			}
		}
		return nil
	}
}
