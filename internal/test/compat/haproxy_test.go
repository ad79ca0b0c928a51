//go:build compat

package compat

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

// The index of the proxy that prefers the standby.
const beforeStandby = 2

// Each step leaves the fleet as the next needs it.
func TestHAProxy(t *testing.T) {
	f := newFleet(t, places)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"mechanisms", f.testMechanisms},
		{"answers from both servers", f.testBothServers},
		{"cancel at another proxy", f.testForeignCancel},
		{"activation", f.testActivation},
		{"standby leaves and returns", f.testStandbyRestart},
		{"loss of a proxy", f.testLostProxy},
		{"failover", f.testFailover},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func value[T any](t *testing.T, conn *pgx.Conn, query string, arguments ...any) (result T) {
	t.Helper()
	stack.Check(t, conn.QueryRow(t.Context(), query, arguments...).Scan(&result))
	return result
}

func onStandby(t *testing.T, conn *pgx.Conn) bool {
	t.Helper()
	return value[bool](t, conn, "SELECT pg_is_in_recovery()")
}

func (f *fleet) awaitReplay(t *testing.T) {
	t.Helper()
	written := value[string](t, f.direct, "SELECT pg_current_wal_lsn()::text")
	standby := pgtest.Connect(t, pgtest.Config(t, f.standby, "postgres"))
	eventually(t, func() error {
		if !value[bool](t, standby, "SELECT pg_last_wal_replay_lsn() >= $1::text::pg_lsn", written) {
			return fmt.Errorf("the standby has not replayed %s", written)
		}
		return nil
	})
}

func (f *fleet) testBothServers(t *testing.T) {
	for i := range f.proxies {
		conn := f.connectBy(t, i)
		if got := onStandby(t, conn); got != (i == beforeStandby) {
			t.Errorf("proxy %d leads to the standby: %t", i, got)
		}
		f.checkAnswers(t, conn)
	}
}

// A cancel request is a new connection, which HAProxy may send to any proxy.
func (f *fleet) testForeignCancel(t *testing.T) {
	for holder := range f.proxies {
		conn := f.connectBy(t, holder)
		for by := range endlessQueries {
			eventually(t, func() error {
				at := f.whoCounts(t, "pgtags_cancel_requests_total", func() { f.cancel(t, conn, by) })
				// Of the standby's sessions, only one proxy knows the keys, and it knows no others.
				if len(at) != 1 || (at[0] == beforeStandby) == (holder == beforeStandby) {
					return fmt.Errorf("no cancel for proxy %d came to a proxy of the other server", holder)
				}
				return nil
			})
		}
		stack.Check(t, conn.Close(t.Context()))
	}
}

func (f *fleet) testActivation(t *testing.T) {
	const streamed, wrapped = "SELECT best_tag(name, hours, lat, lon) FROM places", "SELECT DISTINCT best_tag(name, hours, lat, lon) FROM places"
	var idle, inTransaction []*pgx.Conn
	for i := range f.proxies {
		idle, inTransaction = append(idle, f.connectBy(t, i)), append(inTransaction, f.connectBy(t, i))
		pgtest.Exec(t, inTransaction[i], "BEGIN")
		f.checkAnswers(t, idle[i])
		f.checkAnswers(t, inTransaction[i])
	}

	curator := pgtest.Connect(t, f.login)
	stack.Check(t, registry.Push(t.Context(), curator, "next", proxytest.TinyModel(t, "Next")))
	pgtest.Exec(t, curator, "SELECT pgtags.activate('next')")
	for i := range f.proxies {
		if i == beforeStandby {
			f.awaitReplay(t)
		}
		f.checkAnswers(t, inTransaction[i])
		pgtest.Exec(t, inTransaction[i], "COMMIT")
		for _, conn := range []*pgx.Conn{idle[i], inTransaction[i]} {
			for _, query := range []string{streamed, wrapped} {
				rows, _ := conn.Query(t.Context(), query)
				if tags, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil || !slices.Equal(slices.Compact(tags), []string{"Next"}) {
					t.Errorf("proxy %d: %s gave %.80q, %v", i, query, fmt.Sprint(tags), err)
				}
			}
		}
	}

	pgtest.Exec(t, curator, "SELECT pgtags.rollback()")
	f.awaitReplay(t)
	for _, conn := range idle {
		f.checkAnswers(t, conn)
	}
}

// Afterwards one proxy has sessions on both servers, and must answer on both.
func (f *fleet) testStandbyRestart(t *testing.T) {
	stack.Check(t, f.standby.Stop(t.Context()))
	meanwhile := f.connectBy(t, beforeStandby)
	f.checkAnswers(t, meanwhile)

	stack.Check(t, f.standby.Restart(t.Context()))
	var afterwards *pgx.Conn
	eventually(t, func() error {
		if afterwards = f.connectBy(t, beforeStandby); !onStandby(t, afterwards) {
			return fmt.Errorf("proxy %d stays with the primary", beforeStandby)
		}
		return nil
	})
	f.checkAnswers(t, afterwards)
	f.checkAnswers(t, meanwhile)
}

func (f *fleet) testLostProxy(t *testing.T) {
	victim, bystander := f.connectBy(t, 0), f.connectBy(t, 1)
	pgtest.Exec(t, victim, "BEGIN")
	pgtest.Exec(t, victim, updateMany, suffix, 0.5, 0)
	pgtest.Exec(t, bystander, "BEGIN")
	f.checkAnswers(t, bystander)
	ended := f.runEndless(t, victim, stack.ReadAhead)

	f.proxies[0].Kill(t)
	f.proxies = f.proxies[1:]
	if err := <-ended; err == nil {
		t.Error("the lost proxy's client saw no error")
	}
	// HAProxy's checks have yet to notice, and no new client may.
	for range 6 {
		pgtest.Connect(t, f.login)
		pgtest.Connect(t, f.reader)
	}
	f.checkAnswers(t, bystander)
	pgtest.Exec(t, bystander, "COMMIT")
	stack.Check(t, f.takeStored(t, nil))

	// The lost session's backend must let go of its rows.
	retry := pgtest.Connect(t, f.login)
	pgtest.Exec(t, retry, "SET lock_timeout = '30s'")
	pgtest.Exec(t, retry, updateMany, suffix, 0.25, 0)
	stack.Check(t, f.takeStored(t, f.answers.Rows(1, places, 0.25)))
}

func (f *fleet) testFailover(t *testing.T) {
	f.awaitReplay(t)
	stack.Check(t, f.primary.Stop(t.Context()))
	f.direct = pgtest.Connect(t, pgtest.Config(t, f.standby, f.login.Database))
	pgtest.Exec(t, f.direct, "SELECT pg_promote()")
	for _, login := range []*pgx.ConnConfig{f.login, f.reader} {
		eventually(t, func() error {
			conn, err := pgx.ConnectConfig(t.Context(), login)
			if err != nil {
				return err
			}
			return conn.Close(t.Context())
		})
	}
	f.testMechanisms(t)
	for i := range f.proxies {
		f.checkAnswers(t, f.connectBy(t, i))
	}
}
