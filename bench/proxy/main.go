// Command proxy times plain relaying through pgtags beside PgBouncer and a direct
// connection, and prints Markdown tables. It needs Linux, pgbench and pgbouncer.
//
//	go run ./bench/proxy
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

	"github.com/pgtags/pgtags/bench/internal/rig"
	"github.com/pgtags/pgtags/internal/postgres"
)

// A contender is a way to reach the server.
type contender struct {
	name, url string
	process   *rig.Process // nil for the direct connection
}

// A bench is the running system and the options of a run.
type bench struct {
	rounds     int
	baseline   string
	server     *postgres.Server
	contenders []contender // direct, PgBouncer, then builds of pgtags
}

func main() {
	var b bench
	flag.IntVar(&b.rounds, "rounds", 7, "runs of each case, of which the median counts")
	flag.StringVar(&b.baseline, "baseline", "", "another pgtags `program` to compare with")
	only := flag.String("only", "", "`regexp` of the parts to run: idle, pgbench, copy")
	flag.Parse()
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
	settings := map[string]string{"autovacuum": "off", "max_connections": fmt.Sprint(2*idleConnections + 100)}
	if b.server, err = postgres.Start(ctx, postgres.Options{Settings: settings}); err != nil {
		return err
	}
	defer b.server.Close()
	defer b.stopProxies()
	if err := b.startProxies(ctx, dir); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"idle", b.idle}, {"pgbench", b.pgbench}, {"copy", b.bulkCopy}} {
		if !parts.MatchString(part.name) {
			continue
		}
		if err := part.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		fmt.Println()
	}
	return nil
}

func (b *bench) startProxies(ctx context.Context, dir string) error {
	direct := b.server.URL("postgres")
	b.contenders = []contender{{name: "Direct", url: direct}}
	pooler, err := startPgBouncer(ctx, dir, direct)
	if err != nil {
		return err
	}
	b.contenders = append(b.contenders, contender{"PgBouncer", pooler.URL(direct), pooler})
	binary, err := rig.Build(ctx, dir)
	if err != nil {
		return err
	}
	for _, build := range []struct{ name, binary string }{{"pgtags", binary}, {"Baseline", b.baseline}} {
		if build.binary == "" {
			continue
		}
		process, err := rig.Serve(ctx, build.binary, direct)
		if err != nil {
			return err
		}
		b.contenders = append(b.contenders, contender{build.name, process.URL(direct), process})
	}
	return nil
}

func (b *bench) stopProxies() {
	for _, c := range b.contenders[1:] {
		_ = c.process.Stop() // PgBouncer exits with 1 on SIGTERM.
	}
}

// A sample is one run's units of work a second, and the proxy's CPU seconds for a unit.
type sample struct{ rate, cpu float64 }

// race runs the contenders in turn, in an order that rotates, and gives their medians.
// A trial returns how many units of work it did, and at what rate.
func (b *bench) race(trial func(url string) (units, rate float64, err error)) ([]sample, error) {
	count := len(b.contenders)
	rates, costs := make([][]float64, count), make([][]float64, count)
	for turn := range b.rounds * count {
		i := (turn + turn/count) % count
		c := b.contenders[i]
		before, err := c.cpuSeconds()
		if err != nil {
			return nil, err
		}
		units, rate, err := trial(c.url)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
		after, err := c.cpuSeconds()
		if err != nil {
			return nil, err
		}
		rates[i], costs[i] = append(rates[i], rate), append(costs[i], (after-before)/units)
	}
	medians := make([]sample, count)
	for i := range medians {
		medians[i] = sample{median(rates[i]), median(costs[i])}
	}
	return medians, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (c contender) cpuSeconds() (float64, error) {
	if c.process == nil {
		return 0, nil
	}
	proc, err := c.process.Proc()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTime(), err
}

// printHeader starts a table with a column for each contender.
func printHeader(title string, contenders []contender) {
	header, rule := "| "+title+" |", "|---|"
	for _, c := range contenders {
		header, rule = header+" "+c.name+" |", rule+"---:|"
	}
	fmt.Printf("%s\n%s\n", header, rule)
}

// printRow shows each rate as a share of the reference contender's too.
func printRow(name string, samples []sample, reference int, cpuUnit float64) {
	fmt.Printf("| %s | %.0f |", name, samples[0].rate)
	for _, s := range samples[1:] {
		fmt.Printf(" %.0f (%.0f%%; %.1f) |", s.rate, 100*s.rate/samples[reference].rate, s.cpu/cpuUnit)
	}
	fmt.Println()
}
