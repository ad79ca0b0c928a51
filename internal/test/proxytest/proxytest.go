// Package proxytest gives tests the whole product: a migrated database, and a proxy with the
// starter model in front of it. The test binary's TestMain must call pgtest.Main.
package proxytest

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/trainer"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/device"
)

const drainTimeout = 5 * time.Second

var starter = sync.OnceValues(model.Starter)

// A Stack is a database and its proxy, which last as long as the test.
type Stack struct {
	// Direct and Proxied log in as the superuser. Their ConnString is a libpq URL.
	Direct, Proxied *pgx.ConnConfig
}

// New migrates a fresh database on the shared server, and starts a proxy for it.
func New(t testing.TB) Stack {
	t.Helper()
	direct := pgtest.NewDatabase(t)
	if err := schema.Up(t.Context(), direct); err != nil {
		t.Fatal(err)
	}
	return Stack{Direct: direct, Proxied: Start(t, proxy.Config{Upstream: direct})}
}

// Start runs a proxy for a migrated database, and returns the upstream login by way of it.
// The address, the device, the trainer and the logger are set here.
func Start(t testing.TB, config proxy.Config) *pgx.ConnConfig {
	t.Helper()
	config.Listen = "127.0.0.1:0"
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	config.Device, config.Engine.Train = device.CPU, trainer.Train
	running, err := proxy.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if err := running.Shutdown(ctx); err != nil {
			t.Errorf("shut the proxy down: %v", err)
		}
	})
	proxied, err := pgx.ParseConfig(running.ClientURL(config.Upstream))
	if err != nil {
		t.Fatal(err)
	}
	return proxied
}

// Starter is the built-in model, loaded once for all tests.
func Starter(t testing.TB) *model.Model {
	t.Helper()
	m, err := starter()
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// NewScorer runs a model on the CPU until the test ends.
func NewScorer(t testing.TB, m *model.Model) model.Scorer {
	t.Helper()
	scorer := model.NewCPUScorer(m)
	t.Cleanup(func() {
		if err := scorer.Close(); err != nil {
			t.Error(err)
		}
	})
	return scorer
}
