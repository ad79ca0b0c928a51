// Command channel times calls that cannot stream, with many clients and with a distant
// server, and prints Markdown tables with each target beside its figure. It needs pgbench.
//
//	go run ./bench/channel --data places.csv.gz
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const call = "complete_tags(name, hours, lat, lon, culture)"

// A bench is the running system and the options of a run.
type bench struct {
	*rig.Bed
	// near reaches Postgres directly, and far through a delay.
	near, far *rig.Proxy
	targets   []target

	data                                        string
	rows, trainingRows, values, rounds, seconds int
	clients                                     []int
	delay, trainingLimit                        time.Duration
	only                                        *regexp.Regexp
}

// A target is a line of the last table.
type target struct {
	what, figure, limit string
	met                 bool
}

func main() {
	b := bench{clients: []int{1, 4, 8, 16, 100, 200}}
	flag.StringVar(&b.data, "data", "", "`file` of places with tags")
	flag.IntVar(&b.rows, "rows", 200_000, "rows to load, and to UPDATE")
	flag.IntVar(&b.trainingRows, "training-rows", 2000, "rows to train on")
	flag.DurationVar(&b.trainingLimit, "training-limit", 30*time.Second, "time after which a training is cancelled")
	flag.IntVar(&b.values, "values", 300, "rows of the INSERT")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of the UPDATE and the INSERT, of which the median counts")
	flag.IntVar(&b.seconds, "seconds", 3, "measured seconds of each pgbench run")
	flag.Func("clients", "numbers of pgbench clients (default 1,4,8,16,100,200)", b.setClients)
	flag.DurationVar(&b.delay, "delay", 2*time.Millisecond, "time each way between the distant proxy and Postgres")
	fsync := flag.Bool("fsync", false, "let Postgres sync to disk, which hides some of the delay's cost")
	b.only = rig.OnlyFlag("the parts to run: clients, update, values, train")
	flag.Parse()
	if b.data == "" {
		log.Fatal("give --data")
	}
	settings := map[string]string{}
	if *fsync {
		settings = rig.Durable()
	}
	settings["max_connections"] = strconv.Itoa(slices.Max(b.clients) + 100)
	if err := rig.WithBed(postgres.Options{Settings: settings, HBA: []string{"host all all 127.0.0.1/32 trust"}}, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) setClients(list string) error {
	b.clients = nil
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		b.clients = append(b.clients, n)
	}
	return nil
}

func (b *bench) run(ctx context.Context, bed *rig.Bed) error {
	b.Bed = bed
	var fsync string
	if err := b.Conn.QueryRow(ctx, "SHOW fsync").Scan(&fsync); err != nil {
		return err
	}
	fmt.Printf("fsync is %s\n", fsync)
	if err := b.LoadSource(ctx, b.data, max(b.rows, b.trainingRows, b.values*b.rounds)); err != nil {
		return err
	}
	relay, err := rig.Delay(ctx, b.Server.Addr(), b.delay)
	if err != nil {
		return err
	}
	defer relay.Close()
	return b.WithProxy(ctx, func(near *rig.Proxy) error {
		return b.WithProxyTo(ctx, relay.URL(b.URL()), func(far *rig.Proxy) error {
			b.near, b.far = near, far
			defer b.printTargets()
			return rig.RunParts(ctx, b.only, rig.Part{Name: "clients", Run: b.manyClients}, rig.Part{Name: "update", Run: b.update},
				rig.Part{Name: "values", Run: b.insertValues}, rig.Part{Name: "train", Run: b.train})
		})
	})
}

func (b *bench) printTargets() {
	fmt.Println("\n| Target | Measured | Limit | Met |\n|---|--:|--:|---|")
	for _, t := range b.targets {
		fmt.Printf("| %s | %s | %s | %s |\n", t.what, t.figure, t.limit, map[bool]string{true: "yes", false: "NO"}[t.met])
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
