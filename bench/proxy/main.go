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
	"regexp"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// A contender is a way to reach the server.
type contender struct {
	name, url string
	process   *rig.Process // nil for the direct connection
}

// A bench is the running system and the options of a run.
type bench struct {
	*rig.Bed
	only       *regexp.Regexp
	rounds     int
	baseline   string
	contenders []contender // direct, PgBouncer, then builds of pgtags
}

func main() {
	var b bench
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each pgbench case, of which the median counts")
	flag.StringVar(&b.baseline, "baseline", "", "another pgtags `program` to compare with")
	b.only = rig.OnlyFlag("the parts to run: idle, pgbench, copy")
	flag.Parse()
	err := rig.WithBed(postgres.Options{
		Settings: map[string]string{"max_connections": fmt.Sprint(2*idleConnections + 100)},
		HBA:      []string{"host all all 127.0.0.1/32 trust"},
	}, b.run)
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, bed *rig.Bed) error {
	b.Bed = bed
	defer b.stopProxies()
	if err := b.startProxies(ctx); err != nil {
		return err
	}
	return rig.RunParts(ctx, b.only, rig.Part{Name: "idle", Run: b.idle}, rig.Part{Name: "pgbench", Run: b.pgbench}, rig.Part{Name: "copy", Run: b.bulkCopy})
}

func (b *bench) startProxies(ctx context.Context) error {
	direct := b.URL()
	b.contenders = []contender{{name: "Direct", url: direct}}
	pooler, err := rig.PgBouncer(ctx, b.Dir, direct, "pool_mode = session", // Its least work, and what pgtags does.
		fmt.Sprint("max_client_conn = ", 2*idleConnections), fmt.Sprint("default_pool_size = ", idleConnections),
		"server_idle_timeout = 1", "auth_type = trust")
	if err != nil {
		return err
	}
	b.contenders = append(b.contenders, contender{"PgBouncer", pooler.URL(direct), pooler})
	for _, build := range []struct{ name, binary string }{{"pgtags", b.Binary}, {"Baseline", b.baseline}} {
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
