package main

import (
	"bytes"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
)

// relay times queries that make no calls.
func (b *bench) relay() table {
	through := func(title string, r route) column {
		return column{title: title, setting: setting{places{rows: b.Rows / 2}, r}, figure: rate, format: number, once: r == unproxied}
	}
	theirs, ours := through("PgBouncer", pooled), through("pgtags", near)
	t := table{name: "relay", heading: "Transactions or rows a second", columns: []column{
		through("Direct", unproxied), theirs, ours, theirs.also("PgBouncer's CPU for each", proxyCPU, duration), ours.also("That of pgtags", proxyCPU, duration),
	}}
	add := func(name string, work func(link, setting) sample) *job {
		t.jobs = append(t.jobs, &job{name: name, run: func(s setting) sample {
			b.prepare("PgBouncer", func() {
				run(b.command(near, b.server.Program("pgbench"), "--initialize", b.direct[near].url))
				b.proxied[pooled] = b.serve(pooled)
			})
			return work(b.proxied[s.route], s)
		}})
		return t.jobs[len(t.jobs)-1]
	}
	for _, protocol := range []string{"simple", "prepared"} {
		for _, clients := range []int{1, 16, 64} {
			j := add(fmt.Sprintf("`pgbench -S -M %s -c %d`", protocol, clients), func(l link, _ setting) sample {
				return b.pgbench(l, load{arguments: []string{"--select-only", "--protocol", protocol}, clients: clients, warmUp: 50, seconds: 1})
			})
			repeat(j)
			t.ratios = append(t.ratios, ratio{"Throughput of " + j.name + ", over PgBouncer's", cell{j, ours}, cell{j, theirs}, goal{least: 1}})
		}
	}
	add("COPY in", func(l link, s setting) sample {
		rows := b.csv(b.selecting(s.places))
		b.exec("DROP TABLE IF EXISTS copied; CREATE UNLOGGED TABLE copied (LIKE source)")
		return sample{rate: float64(s.rows) / seconds(func() {
			must(l.conn.PgConn().CopyFrom(b.ctx, bytes.NewReader(rows), "COPY copied FROM STDIN (FORMAT csv, HEADER)"))
		})}
	})
	add("COPY out", func(l link, s setting) sample {
		b.use(s.places)
		return sample{rate: float64(s.rows) / b.time(s.rows, func() { must(l.conn.PgConn().CopyTo(b.ctx, io.Discard, "COPY places TO STDOUT")) })[wall]}
	})
	return t
}

// idle starts new proxies, which have no freed memory to reuse.
func (b *bench) idle() table {
	const connections = 200
	each := &job{name: fmt.Sprintf("Each of %d, after a query", connections), run: func(s setting) sample {
		l := b.serve(s.route)
		resident := func() float64 { return float64(must(must(l.process.Proc()).NewStatus()).RssAnon) }
		before := resident()
		for range connections {
			conn := must(pgconn.Connect(b.ctx, l.url))
			defer conn.Close(b.ctx)
			check(conn.ExecParams(b.ctx, "SELECT $1::text", [][]byte{[]byte("idle")}, nil, nil, nil).Read().Err)
		}
		return sample{memory: (resident() - before) / connections}
	}}
	return table{name: "idle", heading: "Memory of an idle connection", jobs: []*job{each}, columns: []column{
		{title: "PgBouncer", setting: setting{route: pooled}, figure: memory, format: size}, {title: "pgtags", figure: memory, format: size},
	}}
}
