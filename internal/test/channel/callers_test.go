//go:build compat

package channel

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// callers are clients that run queries in turn, until stop. Each has its own threshold, so
// that another's answer shows.
type callers struct {
	t *testing.T
	// excuse, if set, accepts an error. That client then connects again.
	excuse func(error) bool

	stopping atomic.Bool
	running  sync.WaitGroup
	turns    []atomic.Int64

	mu       sync.Mutex
	failures map[string]int
}

// start connects all clients, and then lets them begin at once.
func (c *callers) start(s *site, logins []*pgx.ConnConfig, queries ...query) {
	c.turns, c.failures = make([]atomic.Int64, len(logins)), map[string]int{}
	conns := make([]*pgx.Conn, len(logins))
	for i, login := range logins {
		conns[i] = pgtest.Connect(c.t, login)
	}
	c.t.Cleanup(c.stop)
	ctx := context.WithoutCancel(c.t.Context())
	for i, conn := range conns {
		c.running.Go(func() {
			for turn := i; !c.stopping.Load(); turn++ {
				err := s.run(ctx, conn, queries[turn%len(queries)], 0.2+0.6*float64(i)/float64(len(conns)))
				c.turns[i].Add(1)
				if err == nil {
					continue
				}
				if c.excuse == nil || !c.excuse(err) {
					c.fail(err)
				}
				_ = conn.Close(ctx) // It may be broken.
				if conn, err = pgx.ConnectConfig(ctx, logins[i]); err != nil {
					c.fail(err)
					return
				}
			}
			_ = conn.Close(ctx)
		})
	}
}

func (c *callers) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures[err.Error()]++
	c.stopping.Store(true)
}

// awaitTurns waits until every client has ended so many more queries, and ends the test if any has failed.
func (c *callers) awaitTurns(n int64) {
	c.t.Helper()
	goals := make([]int64, len(c.turns))
	for i := range goals {
		goals[i] = c.turns[i].Load() + n
	}
	within(c.t, 3*patience, func() error {
		for i, goal := range goals {
			if c.turns[i].Load() < goal && !c.stopping.Load() {
				return fmt.Errorf("client %d makes no progress", i)
			}
		}
		return nil
	})
	if c.stopping.Load() {
		c.t.FailNow()
	}
}

// stop reports the failures.
func (c *callers) stop() {
	c.stopping.Store(true)
	c.running.Wait()
	for failure, times := range c.failures {
		c.t.Errorf("%d times: %s", times, failure)
	}
	clear(c.failures)
}

// logins spreads so many clients over the proxies.
func (s *site) logins(t *testing.T, clients int, proxies ...*stack.Proxy) (logins []*pgx.ConnConfig) {
	for i := range clients {
		logins = append(logins, s.login(t, proxies[i%len(proxies)]))
	}
	return logins
}
