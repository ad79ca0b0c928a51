package rig

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"regexp"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
)

// A Bed is what every benchmark starts from: a fresh build of pgtags, and a private Postgres.
type Bed struct {
	// Dir is for scratch files. Postgres can read it.
	Dir    string
	Binary string
	Server *postgres.Server
	// Conn goes straight to Postgres.
	Conn *pgx.Conn
}

// Durable gives the settings of a server that syncs to disk. Without them, many short
// transactions would look cheaper than they are.
func Durable() map[string]string { return map[string]string{"fsync": "on", "full_page_writes": "on"} }

// WithBed calls work with a Bed, and removes that afterwards. SIGINT ends the context.
func WithBed(options postgres.Options, work func(context.Context, *Bed) error) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var b Bed
	if b.Dir, err = os.MkdirTemp("", "pgtags-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.Dir)
	if err := os.Chmod(b.Dir, 0o755); err != nil {
		return err
	}
	if b.Binary, err = Build(ctx, b.Dir); err != nil {
		return err
	}
	settings := map[string]string{"autovacuum": "off", "max_wal_size": "8GB"}
	maps.Copy(settings, options.Settings)
	options.Settings = settings
	if b.Server, err = postgres.Start(ctx, options); err != nil {
		return err
	}
	defer b.Server.Close()
	if b.Conn, err = pgx.Connect(ctx, b.URL()); err != nil {
		return err
	}
	defer b.Conn.Close(ctx)
	fmt.Printf("Postgres %s\n", b.Conn.PgConn().ParameterStatus("server_version"))
	return work(ctx, &b)
}

// URL leads straight to Postgres.
func (b *Bed) URL() string { return b.Server.URL("postgres") }

// Command makes a command that finds the database in PGTAGS_UPSTREAM.
func (b *Bed) Command(ctx context.Context, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Env = append(os.Environ(), "PGTAGS_UPSTREAM="+b.URL())
	return command
}

// A Proxy is "pgtags serve" in front of a Bed's server, with one client.
type Proxy struct {
	Process *Process
	URL     string
	Conn    *pgx.Conn
}

// WithProxy installs the functions, and calls work with a Proxy.
func (b *Bed) WithProxy(ctx context.Context, work func(*Proxy) error) error {
	return b.WithProxyTo(ctx, b.URL(), work)
}

// WithProxyTo is like WithProxy, with another way to the server.
func (b *Bed) WithProxyTo(ctx context.Context, upstream string, work func(*Proxy) error) error {
	process, err := Serve(ctx, b.Binary, upstream)
	if err != nil {
		return err
	}
	defer process.Stop() //nolint:errcheck // its log says why
	p := Proxy{Process: process, URL: process.URL(b.URL())}
	if p.Conn, err = pgx.Connect(ctx, p.URL); err != nil {
		return err
	}
	defer p.Conn.Close(ctx)
	return work(&p)
}

// A Part is a piece of a benchmark that prints a table.
type Part struct {
	Name string
	Run  func(context.Context) error
}

// OnlyFlag defines --only, whose default matches everything.
func OnlyFlag(what string) *regexp.Regexp {
	only := new(regexp.Regexp)
	flag.TextVar(only, "only", regexp.MustCompile(""), "`regexp` of "+what)
	return only
}

// RunParts runs those whose names match.
func RunParts(ctx context.Context, only *regexp.Regexp, parts ...Part) error {
	for _, part := range parts {
		if !only.MatchString(part.Name) {
			continue
		}
		fmt.Println()
		if err := part.Run(ctx); err != nil {
			return fmt.Errorf("%s: %w", part.Name, err)
		}
	}
	return nil
}
