package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/rig"
)

const (
	plainRate      figure = "plain rate"
	plainBystander figure = "plain bystander"
	cancelling     figure = "cancelling"
)

// callers has many clients, who each make one call that cannot stream, again and again.
func (b *bench) callers() table {
	calls := sized(b.Rows/10, near).also("Calls a second", rate, number)
	beside, besidePlain := calls.also("A bystander's query", bystander, duration), calls.also("A bystander beside those", plainBystander, duration)
	t := table{name: "callers", heading: "Clients", columns: []column{calls, beside, calls.also("Plain queries a second", plainRate, number), besidePlain}}
	for _, clients := range []int{1, 16, 200} {
		t.jobs = append(t.jobs, &job{name: fmt.Sprint(clients), run: func(s setting) sample {
			b.use(s.places)
			selecting := func(array string) sample {
				script := b.write("script.sql", fmt.Appendf(nil, "\\set i random(1, %d)\nSELECT cardinality(%s) FROM places WHERE id = :i;\n", s.rows, array))
				return b.pgbench(b.proxied[near], load{arguments: []string{"--file", script}, clients: clients, warmUp: 8, seconds: 2, bystanders: s.rows})
			}
			measured, plain := selecting(call), selecting("ARRAY[name, hours]")
			measured[plainRate], measured[plainBystander] = plain[rate], plain[bystander]
			return measured
		}})
	}
	some, many := t.jobs[1], t.jobs[2]
	t.ratios = []ratio{
		calls.ratio("Calls a second from 200 clients, over those from 16", many, some, goal{least: 0.7}),
		{"A bystander's time beside 200 callers, over that beside plain clients", cell{many, beside}, cell{many, besidePlain}, goal{most: 2}},
	}
	return t
}

// besideBulk times single calls while another connection keeps the proxy busy, and then cancels that.
func (b *bench) besideBulk() table {
	beside := func(name, statement string) *job {
		return &job{name: name, run: func(s setting) sample {
			b.use(s.places)
			bulk := must(pgconn.Connect(b.ctx, b.proxied[near].url))
			ended := make(chan error, 1)
			go func() {
				var err error
				for err == nil {
					err = bulk.Exec(b.ctx, statement).Close()
				}
				ended <- errors.Join(err, bulk.Close(b.ctx))
			}()
			var times []float64
			for start := time.Now(); time.Since(start) < 3*time.Second; time.Sleep(2 * time.Millisecond) {
				times = append(times, seconds(func() {
					b.send(b.proxied[near], fmt.Sprintf("SELECT complete_tags('Trattoria da Mario %d', 'Mo-Sa 12:00-23:00', 41.9, 12.5)", len(times)))
				}))
			}
			return sample{wall: median(times), worst: rig.Percentile(times, 99), cancelling: b.cancel(bulk, ended)}
		}}
	}
	medium := sized(b.Rows/10, near)
	return table{
		name: "beside", heading: "One call beside",
		columns: []column{medium.also("Median", wall, duration), medium.also("99th percentile", worst, duration), medium.also("Time to cancel that", cancelling, duration)},
		jobs: []*job{
			beside("A SELECT", selectAll), beside("A filter", filter),
			beside("`pgtags.train`", "CALL pgtags.train('endless', 'TABLE places LIMIT 50000', epochs => 10000)"),
		},
	}
}

// cancel asks again if it must, since a request that arrives between two statements is lost.
func (b *bench) cancel(conn *pgconn.PgConn, ended <-chan error) float64 {
	for {
		start := time.Now()
		check(conn.CancelRequest(b.ctx))
		select {
		case err := <-ended:
			if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != pgerrcode.QueryCanceled {
				check(err)
			}
			return time.Since(start).Seconds()
		case <-time.After(2 * time.Second):
		}
	}
}
