package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/model/cpu"
)

// A route is a way to Postgres.
type route string

const (
	near route = ""
	// far has a delay between Postgres and whatever connects to it.
	far route = "far"
	// unproxied and pooled take the place of the proxy, with nothing and with PgBouncer.
	unproxied route = "unproxied"
	pooled    route = "pooled"
)

const delay = 2 * time.Millisecond

// A link is an address for clients, and one connection to it.
type link struct {
	url     string
	conn    *pgx.Conn
	process *rig.Process // nil without a proxy
}

// A bench is the running system.
type bench struct {
	options
	ctx context.Context

	// dir is for scratch files. Postgres can read it.
	dir, binary     string
	server          *postgres.Server
	direct, proxied map[route]link
	stops           []func()

	// inTable is what table places holds, unless a job has changed it.
	inTable places
	// done has the names of the preparations that are made once.
	done map[string]bool

	runs, names int
	failures    []error
}

func (b *bench) start() {
	postgres.IgnoreEnvironment()
	b.dir, b.done = must(os.MkdirTemp("", "pgtags-bench")), map[string]bool{}
	b.stops = append(b.stops, func() { _ = os.RemoveAll(b.dir) })
	check(os.Chmod(b.dir, 0o755))
	b.binary = must(rig.Build(b.ctx, b.dir))
	b.server = must(postgres.Start(b.ctx, postgres.Options{
		Settings: map[string]string{
			"fsync": "on", "full_page_writes": "on", "autovacuum": "off", "max_wal_size": "8GB", "max_connections": "600",
			"synchronize_seqscans": "off", // so that each query of source starts at its first row
		},
		HBA: []string{"host all all 127.0.0.1/32 trust"},
	}))
	relay := must(rig.Delay(b.ctx, b.server.Addr(), delay))
	b.stops = append(b.stops, func() { _ = b.server.Close() }, relay.Close)
	url := b.server.URL("postgres")
	b.direct = map[route]link{near: b.connect(url, nil), far: b.connect(relay.URL(url), nil)}
	b.proxied = map[route]link{near: b.serve(near), far: b.serve(far), unproxied: b.direct[near]}
	for _, r := range []route{near, far} {
		must(b.proxied[r].conn.Exec(b.ctx, "SELECT upper(best_tag('Bakery'))")) // A connection's first call is slower.
	}
}

func (b *bench) close() {
	for _, stop := range slices.Backward(b.stops) {
		stop()
	}
}

func (b *bench) connect(url string, process *rig.Process) link {
	if process != nil {
		b.stops = append(b.stops, func() { _ = process.Stop() }) // PgBouncer exits with 1.
		url = process.URL(url)
	}
	conn := must(pgx.Connect(b.ctx, url))
	b.stops = append(b.stops, func() { _ = conn.Close(b.ctx) })
	return link{url, conn, process}
}

// serve starts a new proxy.
func (b *bench) serve(r route) link {
	if r != pooled {
		return b.connect(b.direct[r].url, must(rig.Serve(b.ctx, b.binary, b.direct[r].url)))
	}
	url := b.direct[near].url
	return b.connect(url, must(rig.PgBouncer(b.ctx, b.dir, url, "pool_mode = session", // Its least work, and what pgtags does.
		"max_client_conn = 500", "default_pool_size = 500", "server_idle_timeout = 1", "auth_type = trust")))
}

// conditions says what the figures were measured on.
func (b *bench) conditions() string {
	processor := must(must(procfs.NewDefaultFS()).CPUInfo())[0]
	commit := must(exec.CommandContext(b.ctx, "git", "rev-parse", "--short", "HEAD").Output())
	return fmt.Sprintf("- Commit `%s`, with the starter model of %d tags.\n- %d cores of an %s (family %s), with the `%s` kernels.\n- Postgres %s, with `fsync` %s.\n- %s",
		strings.TrimSpace(string(commit)), len(starter().Tags()), runtime.NumCPU(), processor.ModelName, processor.CPUFamily, cpu.Supported()[0].Name,
		query[string](b, "SHOW server_version"), query[string](b, "SHOW fsync"), b.peerVersions())
}

// prepare does the work unless it has been done under that name.
func (b *bench) prepare(name string, work func()) {
	if !b.done[name] {
		work()
		b.done[name] = true
	}
}

// newName gives a name that no model, table or file has yet.
func (b *bench) newName() string {
	b.names++
	return fmt.Sprint("made", b.names)
}

func (b *bench) write(name string, content []byte) (path string) {
	path = filepath.Join(b.dir, name)
	check(os.WriteFile(path, content, 0o644))
	return path
}

// exec runs each statement in a transaction of its own, straight on Postgres.
func (b *bench) exec(statements ...string) {
	for _, statement := range statements {
		b.send(b.direct[near], statement)
	}
}

// send uses the simple protocol, and drops the rows as they come.
func (b *bench) send(l link, statement string) {
	check(l.conn.PgConn().Exec(b.ctx, statement).Close())
}

func query[T any](b *bench, format string, arguments ...any) (value T) {
	check(b.direct[near].conn.QueryRow(b.ctx, fmt.Sprintf(format, arguments...), pgx.QueryExecModeSimpleProtocol).Scan(&value))
	return value
}

// await polls an SQL condition.
func (b *bench) await(condition string) {
	for start := time.Now(); !query[bool](b, "SELECT %s", condition); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute+time.Duration(b.Rows)*50*time.Microsecond {
			check(fmt.Errorf("gave up waiting for %s", condition))
		}
	}
}

// command makes a command that finds the database in PGTAGS_UPSTREAM.
func (b *bench) command(r route, program string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(b.ctx, program, arguments...)
	command.Dir, command.Env = b.dir, append(os.Environ(), "PGTAGS_UPSTREAM="+b.direct[r].url)
	return command
}

// pgtags takes a command line whose arguments have no spaces.
func (b *bench) pgtags(r route, line string) *exec.Cmd {
	return b.command(r, b.binary, strings.Fields(line)...)
}
