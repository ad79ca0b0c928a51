//go:build soak

package soak

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const (
	// Spare service connections last a minute.
	settleTimeout = 2 * time.Minute

	// The runtime keeps what it made for the most goroutines and threads that it has had.
	heapSlackMiB     = 1
	residentSlackMiB = 16
)

// A usage is what an idle proxy holds.
type usage struct {
	goroutines, descriptors, connections int
	heapMiB, residentMiB                 float64
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d clients, %.1f MiB of live heap, %.1f MiB resident",
		u.goroutines, u.descriptors, u.connections, u.heapMiB, u.residentMiB)
}

func (u usage) within(start usage) bool {
	return u.goroutines <= start.goroutines && u.descriptors <= start.descriptors && u.connections == 0 &&
		u.heapMiB <= start.heapMiB+heapSlackMiB && u.residentMiB <= start.residentMiB+residentSlackMiB
}

// measure reads the metrics until their garbage has caused three collections, which empty
// every sync.Pool. It keeps the least counts seen, as a reading itself adds to them.
func measure(t *testing.T, proxy *stack.Proxy) usage {
	const lastCollection = "go_memstats_last_gc_time_seconds"
	metrics := proxy.Metrics(t)
	goroutines, descriptors := metrics["go_goroutines"], metrics["process_open_fds"]
	for range 3 {
		for last := metrics[lastCollection]; metrics[lastCollection] == last; {
			metrics = proxy.Metrics(t)
			goroutines, descriptors = min(goroutines, metrics["go_goroutines"]), min(descriptors, metrics["process_open_fds"])
		}
	}
	if goroutines == 0 || descriptors == 0 {
		t.Fatal("the proxy reports no goroutines or no descriptors")
	}
	return usage{
		goroutines:  int(goroutines),
		descriptors: int(descriptors),
		connections: int(metrics["pgtags_connections"]),
		// The collector's goal is the live heap and GOGC percent more.
		heapMiB:     metrics["go_memstats_next_gc_bytes"] / (1 + metrics["go_gc_gogc_percent"]/100) / (1 << 20),
		residentMiB: metrics["process_resident_memory_bytes"] / (1 << 20),
	}
}

func checkAtRest(t *testing.T, proxy *stack.Proxy, start usage) {
	metrics := proxy.Metrics(t)
	for _, by := range []stack.Mechanism{stack.Stream, stack.ReadAhead, stack.Ask} {
		t.Logf("%9d rows by %s", metrics.Rows(by), by)
		if metrics.Rows(by) == 0 {
			t.Errorf("nothing was served by %s", by)
		}
	}
	if panics := metrics["pgtags_panics_total"]; panics > 0 {
		t.Errorf("%v panics", panics)
	}

	end := measure(t, proxy)
	for deadline := time.Now().Add(settleTimeout); !end.within(start) && time.Now().Before(deadline); end = measure(t, proxy) {
		time.Sleep(15 * time.Second)
	}
	t.Logf("at the start: %v", start)
	t.Logf("at the end:   %v", end)
	if !end.within(start) {
		t.Error("the proxy has leaked")
	}
}

// A backend whose client vanished during a call ends only when it stops waiting for the answer.
func checkNoBackendsLeft(t *testing.T, direct *pgx.ConnConfig) {
	conn := pgtest.Connect(t, direct)
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(100 * time.Millisecond) {
		rows, _ := conn.Query(t.Context(), `
			SELECT concat_ws(', ', pid, state, wait_event, query) FROM pg_stat_activity
			WHERE backend_type = 'client backend' AND pid <> pg_backend_pid() AND application_name NOT LIKE 'pgtags service%'
			  AND NOT ($1 AND state = 'idle')`, *pooler)
		backends, err := pgx.CollectRows(rows, pgx.RowTo[string])
		stack.Check(t, err)
		if len(backends) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("backends outlive their clients: %q", backends)
		}
	}
}
