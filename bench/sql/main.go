// Command sql times the functions through a real proxy and a private Postgres, each beside
// the same statement without them, and prints Markdown tables.
//
//	go run ./bench/sql --data places.csv.gz
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/rig"
)

const call = "complete_tags(name, hours, lat, lon, culture)"

// A bench is the running system and the options of a run.
type bench struct {
	data         string
	rows, rounds int

	server          *postgres.Server
	proxy           *rig.Process
	direct, proxied *pgx.Conn
}

func main() {
	var b bench
	flag.StringVar(&b.data, "data", "", "places `file` to load")
	flag.IntVar(&b.rows, "rows", 1_000_000, "rows to load")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each bulk statement, of which the median counts")
	only := flag.String("only", "", "`regexp` of the parts to run: bulk, latency, fairness, scale")
	flag.Parse()
	if b.data == "" {
		log.Fatal("give --data")
	}
	parts, err := regexp.Compile(*only)
	if err == nil {
		err = b.run(parts)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parts *regexp.Regexp) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "pgtags-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := rig.Build(ctx, dir)
	if err != nil {
		return err
	}
	if b.server, err = postgres.Start(ctx, postgres.Options{Settings: map[string]string{"autovacuum": "off", "max_wal_size": "8GB"}}); err != nil {
		return err
	}
	defer b.server.Close()
	if b.proxy, err = rig.Serve(ctx, binary, b.directURL()); err != nil {
		return err
	}
	defer b.proxy.Stop() //nolint:errcheck // its log says why
	if b.direct, err = pgx.Connect(ctx, b.directURL()); err != nil {
		return err
	}
	defer b.direct.Close(ctx)
	if b.proxied, err = pgx.Connect(ctx, b.proxiedURL()); err != nil {
		return err
	}
	defer b.proxied.Close(ctx)
	if err := b.load(ctx); err != nil {
		return err
	}

	fmt.Printf("Postgres %s, %d rows\n", b.direct.PgConn().ParameterStatus("server_version"), b.rows)
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"bulk", b.bulk}, {"latency", b.latency}, {"fairness", b.fairness}, {"scale", b.scale}} {
		if !parts.MatchString(part.name) {
			continue
		}
		fmt.Println()
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

func (b *bench) directURL() string  { return b.server.URL("postgres") }
func (b *bench) proxiedURL() string { return b.proxy.URL(b.directURL()) }

// timed runs a statement by the simple protocol, and drops its rows as they come.
func timed(ctx context.Context, conn *pgconn.PgConn, statement string) (time.Duration, error) {
	start := time.Now()
	err := conn.Exec(ctx, statement).Close()
	return time.Since(start), err
}

func percentile(times []time.Duration, percent int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
