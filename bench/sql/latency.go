package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// singleCall differs on each run, as do the others that take a number.
const singleCall = "SELECT complete_tags('Trattoria da Mario %d', 'Mo-Sa 12:00-23:00', 41.9, 12.5, NULL)"

func (b *bench) latency(ctx context.Context) error {
	fmt.Println("| Statement | Median, ms | 99th percentile, ms |\n|---|--:|--:|")
	cases := []struct {
		name, format string
		// every thins out the slow ones.
		every int
		times []time.Duration
	}{
		{name: "`SELECT 1`", format: "SELECT %d", every: 1},
		{name: "One call", format: singleCall, every: 1},
		{name: "Table, by key", format: "SELECT " + call + " FROM places WHERE id = %d", every: 10},
		{name: "Table, `LIMIT 0`", format: "SELECT %d, " + call + " FROM places LIMIT 0", every: 10},
		{name: "Table, `LIMIT 10`", format: "SELECT %d, " + call + " FROM places LIMIT 10", every: 10},
		{name: "View, by key", format: "SELECT * FROM suggested WHERE id = %d", every: 10},
		{name: "View, `LIMIT 0`", format: "SELECT %d, * FROM suggested LIMIT 0", every: 10},
		{name: "View, `LIMIT 10`", format: "SELECT %d, * FROM suggested LIMIT 10", every: 10},
	}
	for round := range 2000 {
		for i, c := range cases {
			if round%c.every != 0 {
				continue
			}
			took, err := timed(ctx, b.proxy.Conn.PgConn(), fmt.Sprintf(c.format, round+1))
			if err != nil {
				return err
			}
			cases[i].times = append(cases[i].times, took)
		}
	}
	for _, c := range cases {
		fmt.Printf("| %s | %.2f | %.2f |\n", c.name, milliseconds(rig.Percentile(c.times, 50)), milliseconds(rig.Percentile(c.times, 99)))
	}
	return nil
}

// fairness times single calls while another connection scores in bulk, then cancels that.
func (b *bench) fairness(ctx context.Context) error {
	fmt.Println("| Bulk statement | One call's median, ms | 99th percentile, ms | Cancel, ms |\n|---|--:|--:|--:|")
	training := job{
		name:      "`pgtags.train`",
		statement: "CALL pgtags.train('endless', 'SELECT name, hours, lat, lon, id % 100 AS tags FROM places LIMIT 50000', epochs => 10000)",
	}
	for _, j := range []job{stream, filter, training} {
		if err := b.besideBulk(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) besideBulk(ctx context.Context, j job) error {
	bulk, err := pgconn.Connect(ctx, b.proxy.URL)
	if err != nil {
		return err
	}
	defer bulk.Close(ctx)
	ended := make(chan error, 1)
	go func() {
		// Over and over, so that it outlasts the calls.
		var err error
		for err == nil {
			_, err = timed(ctx, bulk, j.statement)
		}
		ended <- err
	}()

	var times []time.Duration
	for start := time.Now(); time.Since(start) < 5*time.Second; time.Sleep(2 * time.Millisecond) {
		took, err := timed(ctx, b.proxy.Conn.PgConn(), fmt.Sprintf(singleCall, len(times)))
		if err != nil {
			return err
		}
		times = append(times, took)
	}
	// A request that arrives between two statements is lost.
	var start time.Time
	var outcome error
	for outcome == nil {
		start = time.Now()
		if err := bulk.CancelRequest(ctx); err != nil {
			return err
		}
		select {
		case outcome = <-ended:
		case <-time.After(2 * time.Second):
		}
	}
	if failure, ok := errors.AsType[*pgconn.PgError](outcome); !ok || failure.Code != pgerrcode.QueryCanceled {
		return fmt.Errorf("%s was not cancelled", j.name)
	}
	fmt.Printf("| %s | %.2f | %.2f | %.0f |\n", j.name, milliseconds(rig.Percentile(times, 50)), milliseconds(rig.Percentile(times, 99)), milliseconds(time.Since(start)))
	return nil
}
