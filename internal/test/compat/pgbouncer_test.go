//go:build compat

package compat

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

// The proxy's service connection takes one of these.
const poolSize = 3

// The chain is client, pgtags, PgBouncer in transaction mode, Postgres.
func TestPgBouncer(t *testing.T) {
	direct := pgtest.NewDatabase(t)
	pooled := stack.Pool(t, poolSize, direct.ConnString()).URL(direct.ConnString())
	s := newSite(t, direct, stack.Serve(t, stack.Build(t), pooled))
	// Before version 1.21, PgBouncer loses named statements.
	s.login.DefaultQueryExecMode = pgx.QueryExecModeExec

	t.Run("mechanisms", s.testMechanisms)
	t.Run("full pool", s.testFullPool)
	t.Run("cancel", s.testCancel)
	t.Run("stored models", s.testStoredModels)
	t.Run("push", func(t *testing.T) {
		conn, err := registry.Connect(t.Context(), s.login)
		stack.Check(t, err)
		defer conn.Close(t.Context())
		stack.Check(t, registry.Push(t.Context(), conn, "pushed", proxytest.TinyModel(t, "Pushed")))
	})
	t.Run("bypass", func(t *testing.T) {
		// The pool's backends have all served proxied calls by now.
		for _, url := range []string{pooled, direct.ConnString()} {
			config, err := pgx.ParseConfig(url)
			stack.Check(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			_, err = pgtest.Connect(t, config).Exec(ctx, selectCalls, pgx.QueryExecModeExec, suffix, 0.5, 0)
			wantCode(t, err, pgerrcode.ObjectNotInPrerequisiteState)
		}
	})
}

func (s *site) testMechanisms(t *testing.T) {
	conn := pgtest.Connect(t, s.login)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		for _, q := range typicalQueries {
			before := s.metrics(t).Rows(q.by)
			stack.Check(t, q.run(t.Context(), conn, s.answers, mode, 0.5))
			if served, calls := s.metrics(t).Rows(q.by)-before, places-q.after; served < calls*9/10 {
				t.Errorf("%v: %s served %d of %d rows", mode, q.by, served, calls)
			}
		}
		s.inBulk(t, "UPDATE", places, func() error {
			pgtest.Exec(t, conn, updateMany, mode, suffix, 0.25, 0)
			return s.takeStored(t, s.answers.Rows(1, places, 0.25))
		})
	}
}

// Each client has its own threshold, so that an answer left on a backend by another shows.
func (s *site) testFullPool(t *testing.T) {
	var clients sync.WaitGroup
	for i := range 3 * poolSize {
		conn := pgtest.Connect(t, s.login)
		clients.Go(func() {
			for turn := range typicalQueries {
				q := typicalQueries[(i+turn)%len(typicalQueries)]
				if err := q.run(t.Context(), conn, s.answers, pgx.QueryExecModeExec, 0.2+float64(i)/16); err != nil {
					t.Errorf("client %d, %s: %v", i, q.by, err)
				}
			}
		})
	}
	clients.Wait()
}

// Every backend of the pool waits for each model, so none is left to read it for the proxy.
func (s *site) testStoredModels(t *testing.T) {
	curator := pgtest.Connect(t, s.login)
	conns := make([]*pgx.Conn, 3*poolSize)
	for i := range conns {
		conns[i] = pgtest.Connect(t, s.login)
	}
	for _, name := range []string{"first", "second"} {
		pgtest.Exec(t, curator, "CALL pgtags.train($1, $2, epochs => 1)", name, "SELECT name, '"+name+"' AS tags FROM places")
		pgtest.Exec(t, s.direct, "SELECT pgtags.activate($1)", name)
		var clients sync.WaitGroup
		for i, conn := range conns {
			clients.Go(func() {
				query := []string{"SELECT best_tag(name, hours, lat, lon) FROM places", "SELECT best_tag(name, hours, lat, lon)::text FROM places"}[i%2]
				rows, _ := conn.Query(t.Context(), query+" WHERE btrim(name) <> ''")
				if tags, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || !slices.Equal(slices.Compact(tags), []string{name}) {
					t.Errorf("client %d got %.80q, %v; want only %s", i, fmt.Sprint(tags), err, name)
				}
			})
		}
		clients.Wait()
	}
	pgtest.Exec(t, curator, "SELECT pgtags.activate('starter')")
}

func (s *site) testCancel(t *testing.T) {
	for by := range endlessQueries {
		t.Run(string(by), func(t *testing.T) { s.cancel(t, pgtest.Connect(t, s.login), by) })
	}
}
