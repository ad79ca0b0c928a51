package pgwire_test

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

const shutdownError = `ErrorResponse FATAL 57P01 "terminating connection because pgtags is shutting down" at 0`

func TestKilledBackendGivesItsOwnErrorOnce(t *testing.T) {
	p := startProxy(t, pgwire.Config{})
	victim, other := p.raw(t), p.connect(t)
	pgtest.Exec(t, other, "SELECT pg_terminate_backend($1)", victim.pid)
	if got := victim.rest(); got != `ErrorResponse FATAL 57P01 "terminating connection due to administrator command" at 0` {
		t.Errorf("got %s", got)
	}
}

func TestVanishedServerGivesAnError(t *testing.T) {
	for _, lastWords := range []string{"", "C\x00\x00\x00\x20cut"} {
		p := startProxy(t, pgwire.Config{Upstream: mockServer(t, func(conn net.Conn, _ uint32, _ string) {
			must(conn.Write([]byte(welcome)))
			read(conn, 1)
			must(conn.Write([]byte(lastWords)))
		})})
		client := p.raw(t)
		client.play("Q SELECT 1")
		if got := client.rest(); !strings.HasPrefix(got, "ErrorResponse FATAL 08006") {
			t.Errorf("got %s", got)
		}
	}
}

func TestServiceResumesAfterARestart(t *testing.T) {
	server := pgtest.NewServer(t, postgres.Options{})
	p := startProxy(t, pgwire.Config{Upstream: &pgtest.Config(t, server, "postgres").Config})
	client := p.raw(t)
	if err := server.Stop(bounded(t)); err != nil {
		t.Fatal(err)
	}
	if got := client.rest(); !strings.Contains(got, "FATAL 57P01") {
		t.Errorf("got %s", got)
	}
	wantCode(t, p.try(t), pgerrcode.ConnectionFailure)
	if err := server.Restart(bounded(t)); err != nil {
		t.Fatal(err)
	}
	mustLogIn(t, p)
}

func TestShutdownLetsTransactionsFinish(t *testing.T) {
	database := pgtest.NewDatabase(t)
	p := startProxy(t, pgwire.Config{Upstream: &database.Config})
	idle, inBlock, inPipeline := p.raw(t), p.raw(t), p.raw(t)
	silent := dial(t, p.address)
	inBlock.play("Q BEGIN; CREATE TABLE a ()", "until ReadyForQuery")
	inPipeline.play("P |CREATE TABLE b ()", "B |", "E |", "H", "until CommandComplete")
	done, ctx := make(chan error), bounded(t)
	go func() { done <- p.Shutdown(ctx) }()

	if got := idle.rest(); got != shutdownError {
		t.Errorf("idle: %s", got)
	}
	inBlock.play("Q SELECT 1", "until ReadyForQuery", "Q COMMIT", "until ReadyForQuery")
	inPipeline.play("S", "until ReadyForQuery")
	if a, b := inBlock.rest(), inPipeline.rest(); a != shutdownError || b != shutdownError {
		t.Errorf("got %s and %s", a, b)
	}
	if err := <-done; err != nil || ctx.Err() != nil {
		t.Errorf("Shutdown: %v, %v", err, ctx.Err())
	}
	read(silent, 1)
	pgtest.Exec(t, pgtest.Connect(t, database), "SELECT FROM a, b")
}

func TestCancelWorksWhileDraining(t *testing.T) {
	database := pgtest.NewDatabase(t)
	p := startProxy(t, pgwire.Config{Upstream: &database.Config})
	conn, idle := p.connect(t), p.raw(t)
	result := sleepIn(t, conn, pgtest.Connect(t, database), "SELECT pg_sleep(60)")
	done, ctx := make(chan error), bounded(t)
	go func() { done <- p.Shutdown(ctx) }()
	idle.rest()
	wantCode(t, p.try(t), pgerrcode.CannotConnectNow)
	cancelQuery(t, conn)
	wantCode(t, <-result, pgerrcode.QueryCanceled)
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestShutdownDeadlineEndsTheRest(t *testing.T) {
	database := pgtest.NewDatabase(t)
	var closed atomic.Int64
	config := hooks{close: func() { closed.Add(1) }}.config()
	config.Upstream = &database.Config
	p, observer := startProxy(t, config), pgtest.Connect(t, database)
	inBlock, sleeping, deaf := p.raw(t), p.raw(t), p.raw(t)
	inBlock.play("Q BEGIN", "until ReadyForQuery")
	sleeping.play("Q SELECT pg_sleep(60)")
	deaf.play("Q SELECT repeat('x', 1000), generate_series(1, 100000000)")
	awaitEvent(t, observer, sleeping.pid, "PgSleep")
	awaitEvent(t, observer, deaf.pid, "ClientWrite")

	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	if err := p.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || closed.Load() != 3 {
		t.Errorf("Shutdown gave %v, with %d handlers closed", err, closed.Load())
	}
	if a, b := inBlock.rest(), sleeping.rest(); a != shutdownError || b != shutdownError {
		t.Errorf("got %s and %s", a, b)
	}
	for _, client := range []*rawClient{inBlock, sleeping, deaf} {
		awaitExit(t, observer, client.pid)
	}
}

func metric(registry *prometheus.Registry, name string) (sum float64) {
	for _, family := range must(registry.Gather()) {
		for _, sample := range family.GetMetric() {
			if family.GetName() == name {
				sum += sample.GetCounter().GetValue() + sample.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func TestVanishingClientsLeakNothing(t *testing.T) {
	var probes atomic.Int64
	registry := prometheus.NewRegistry()
	config := meddler(t, &probes).config()
	config.Upstream, config.Metrics = &pgtest.NewDatabase(t).Config, registry
	config.CertFile, config.KeyFile = pgtest.NewCertificate(t)
	descriptors := func() int { return len(must(os.ReadDir("/dev/fd"))) }
	goroutinesBefore, descriptorsBefore := runtime.NumGoroutine(), descriptors()

	p := startProxy(t, config)
	scripts := [][]string{
		{}, {"X"}, {"Q BEGIN"}, {"P |SELECT 1"}, {"Q SELECT pg_sleep(0.05)"},
		{"Q SELECT generate_series(1, 100000000)", "until DataRow"},
		{"Q CREATE TEMP TABLE t (n int); COPY t FROM STDIN", "d 1", "until CopyInResponse", "Q SELECT 1"},
	}
	var clients sync.WaitGroup
	for _, script := range scripts {
		clients.Go(func() {
			for _, mode := range []string{"sslmode=require", "sslmode=disable", "sslmode=disable&application_name=reset"} {
				client := p.raw(t, mode)
				if client.play(script...); strings.HasSuffix(mode, "reset") {
					_ = client.conn.(*net.TCPConn).SetLinger(0)
				}
				_ = client.conn.Close()
			}
		})
	}
	clients.Wait()
	wantCode(t, p.try(t, "password=wrong", "sslmode=disable"), pgerrcode.InvalidPassword)
	eventually(t, "no connections", func() bool { return metric(registry, "pgtags_connections") == 0 })
	if sessions, refused := metric(registry, "pgtags_sessions_total"), metric(registry, "pgtags_refused_logins_total"); sessions != float64(3*len(scripts)) || refused != 1 {
		t.Errorf("counted %v sessions and %v refusals", sessions, refused)
	}
	if err := p.Shutdown(bounded(t)); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the end of all goroutines", func() bool { return runtime.NumGoroutine() <= goroutinesBefore })
	eventually(t, "the closing of all descriptors", func() bool { return descriptors() <= descriptorsBefore })
}
