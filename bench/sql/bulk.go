package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A job is a statement over the whole table, and its nearest match without the function.
type job struct {
	name, statement, plain string
	psql, writes           bool
}

var (
	stream = job{name: "SELECT, by pgx", statement: "SELECT name, " + call + " FROM places", plain: "SELECT name, hours, lat, lon, culture FROM places"}
	update = job{
		name: "UPDATE", writes: true,
		statement: "UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags)",
		plain:     "UPDATE places SET tags = '{Restaurant}'",
	}
	filter = job{name: "Filter", statement: "SELECT count(*) FROM places WHERE 'Cafe' = ANY (" + call + ")"}

	jobs = []job{
		{name: "SELECT, by psql", statement: stream.statement, plain: stream.plain, psql: true},
		stream, update, filter,
		{name: "GROUP BY over `unnest`", statement: "SELECT tag, count(*) FROM places, unnest(" + call + ") tag GROUP BY 1"},
		{name: "Query on a view", statement: "SELECT tags[1], count(*) FROM suggested GROUP BY 1"},
		{name: "`tag_scores`", statement: "SELECT tag, avg(score) FROM places, tag_scores(name, hours, lat, lon, culture) GROUP BY 1"},
	}
)

func (b *bench) bulk(ctx context.Context) error {
	fmt.Println("| Statement | Seconds | Rows a second | Without the function | Ratio |\n|---|--:|--:|--:|--:|")
	for _, j := range jobs {
		var with, without []time.Duration
		for range b.rounds {
			took, err := b.time(ctx, j, true)
			if with = append(with, took); err == nil && j.plain != "" {
				took, err = b.time(ctx, j, false)
				without = append(without, took)
			}
			if err != nil {
				return err
			}
		}
		took, comparison := rig.Percentile(with, 50).Seconds(), "| |"
		if j.plain != "" {
			plain := rig.Percentile(without, 50).Seconds()
			comparison = fmt.Sprintf("%.2f s | %.1f |", plain, took/plain)
		}
		fmt.Printf("| %s | %.2f | %.0f | %s\n", j.name, took, float64(b.rows)/took, comparison)
	}
	return nil
}

// time runs a job through the proxy, or its plain form directly. It then restores the table.
func (b *bench) time(ctx context.Context, j job, proxied bool) (took time.Duration, err error) {
	conn, url, statement := b.Conn, b.URL(), j.plain
	if proxied {
		conn, url, statement = b.proxy.Conn, b.proxy.URL, j.statement
	}
	if j.psql {
		start := time.Now()
		err := rig.Run(b.Command(ctx, b.Server.Program("psql"), "-XAt", "-o", os.DevNull, "-c", statement, url))
		return time.Since(start), err
	}
	if took, err = timed(ctx, conn.PgConn(), statement); err == nil && j.writes {
		err = b.reset(ctx, 1)
	}
	return took, err
}

// scale runs each job once on the table and once on ten times its rows.
func (b *bench) scale(ctx context.Context) error {
	fmt.Println("| Statement | Rows | Seconds | Proxy's peak memory so far |\n|---|--:|--:|--:|")
	proxy, err := b.proxy.Process.Proc()
	if err != nil {
		return err
	}
	for _, copies := range []int{1, 10} {
		if err := b.reset(ctx, copies); err != nil {
			return err
		}
		for _, j := range []job{stream, filter, update} {
			j.writes = false // it is the last to use this table
			took, err := b.time(ctx, j, true)
			if err != nil {
				return err
			}
			status, err := proxy.NewStatus()
			if err != nil {
				return err
			}
			fmt.Printf("| %s | %d | %.1f | %d MB |\n", j.name, copies*b.rows, took.Seconds(), status.VmHWM/1e6)
		}
	}
	return nil
}
