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

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/rig"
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
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each pgbench case, of which the median counts")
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
	if b.server, err = postgres.Start(ctx, postgres.Options{Settings: settings, HBA: []string{"host all all 127.0.0.1/32 trust"}}); err != nil {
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
	pooler, err := rig.PgBouncer(ctx, dir, direct, "pool_mode = session", // Its least work, and what pgtags does.
		fmt.Sprint("max_client_conn = ", 2*idleConnections), fmt.Sprint("default_pool_size = ", idleConnections),
		"server_idle_timeout = 1", "auth_type = trust")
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
