// Command sql times the functions through a real proxy and a private Postgres, each beside
// the same statement without them, and prints Markdown tables.
//
//	go run ./bench/sql --data places.csv.gz
package main

import (
	"context"
	"flag"
	"log"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const call = "complete_tags(name, hours, lat, lon, culture)"

// A bench is the running system and the options of a run.
type bench struct {
	*rig.Bed
	proxy *rig.Proxy

	data         string
	rows, rounds int
	only         *regexp.Regexp
}

func main() {
	var b bench
	flag.StringVar(&b.data, "data", "", "places `file` to load")
	flag.IntVar(&b.rows, "rows", 1_000_000, "rows to load")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each bulk statement, of which the median counts")
	b.only = rig.OnlyFlag("the parts to run: backend, bulk, latency, fairness, scale")
	flag.Parse()
	if b.data == "" {
		log.Fatal("give --data")
	}
	if err := rig.WithBed(postgres.Options{}, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, bed *rig.Bed) error {
	return bed.WithProxy(ctx, func(proxy *rig.Proxy) error {
		b.Bed, b.proxy = bed, proxy
		if err := b.LoadSource(ctx, b.data, b.rows); err != nil {
			return err
		}
		if err := b.reset(ctx, 1); err != nil {
			return err
		}
		return rig.RunParts(ctx, b.only, rig.Part{Name: "backend", Run: b.backend}, rig.Part{Name: "bulk", Run: b.bulk}, rig.Part{Name: "latency", Run: b.latency},
			rig.Part{Name: "fairness", Run: b.fairness}, rig.Part{Name: "scale", Run: b.scale})
	})
}

// reset makes table places afresh, from copies of the loaded rows.
func (b *bench) reset(ctx context.Context, copies int) error {
	return b.MakePlaces(ctx, rig.Places{Rows: copies * b.rows}, "CREATE VIEW suggested AS SELECT id, name, "+call+" AS tags FROM places")
}

// timed runs a statement by the simple protocol, and drops its rows as they come.
func timed(ctx context.Context, conn *pgconn.PgConn, statement string) (time.Duration, error) {
	start := time.Now()
	err := conn.Exec(ctx, statement).Close()
	return time.Since(start), err
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
