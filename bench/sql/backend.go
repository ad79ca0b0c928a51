package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// backend compares the CPU time that the client's backend spends on a row. All statements take turns on one connection.
func (b *bench) backend(ctx context.Context) error {
	const known = "complete_tags(name, hours, lat, lon, culture, known => tags)"
	if err := b.MakePlaces(ctx, rig.Places{Rows: b.rows, Tags: "tags"}); err != nil {
		return err
	}
	cases := []struct {
		name, statement string
		times           []time.Duration
	}{
		{name: "SELECT of the arguments", statement: stream.plain},
		{name: "Stream", statement: "SELECT " + call + " FROM places"},
		{name: "Stream, with `known`", statement: "SELECT " + known + " FROM places"},
		{name: "Stream, with `model` and a country's name", statement: "SELECT complete_tags(name, hours, lat, lon, 'Japan', model => 'starter') FROM places"},
		{name: "Stream, in a subquery", statement: "SELECT * FROM (SELECT " + call + " FROM places) AS q"},
		{name: "Stream, by COPY", statement: "COPY (SELECT " + call + " FROM places) TO STDOUT"},
		{name: "Read-ahead", statement: filter.statement},
	}
	conn := b.proxy.Conn.PgConn()
	process, err := procfs.NewProc(int(conn.PID()))
	if err != nil {
		return err
	}
	for range b.rounds {
		for i, c := range cases {
			took, err := cpuTime(process, func() error { return conn.Exec(ctx, c.statement).Close() })
			if err != nil {
				return err
			}
			cases[i].times = append(cases[i].times, took)
		}
	}
	fmt.Println("| Statement | Backend CPU, µs a row | Times the first line |\n|---|--:|--:|")
	plain := rig.Percentile(cases[0].times, 50).Seconds()
	for _, c := range cases {
		took := rig.Percentile(c.times, 50).Seconds()
		fmt.Printf("| %s | %.2f | %.1f |\n", c.name, took*1e6/float64(b.rows), took/plain)
	}
	return b.reset(ctx, 1)
}

// cpuTime gives what a process used during some work, after which it goes to sleep.
func cpuTime(process procfs.Proc, work func() error) (time.Duration, error) {
	before, err := process.Schedstat()
	if err != nil {
		return 0, err
	}
	if err := work(); err != nil {
		return 0, err
	}
	time.Sleep(10 * time.Millisecond) // Linux brings the count up to date when the process stops
	after, err := process.Schedstat()
	return time.Duration(after.RunningNanoseconds - before.RunningNanoseconds), err
}
