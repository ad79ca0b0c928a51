package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
)

const demoDrainTimeout = time.Second

type demoCommand struct {
	modelFlag
	deviceFlag
}

func (c *demoCommand) Run(ctx context.Context, streams Streams) (err error) {
	config := c.proxyConfig()
	if c.Model != "" {
		if config.Engine.Model, err = c.load(); err != nil {
			return err
		}
	}

	postgres.IgnoreEnvironment()
	server, err := postgres.Start(ctx, postgres.Options{OnDownload: func() {
		fmt.Fprintln(streams.Err, "No Postgres is installed; fetching one into the cache.")
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	upstream, err := parseUpstream(server.URL("postgres"))
	if err != nil {
		return err
	}
	service := upstream.Copy()
	service.User, service.Password = "pgtags_service", rand.Text()
	if err := schema.UpFor(ctx, upstream, schema.ServiceRole{Name: service.User, Password: service.Password}); err != nil {
		return err
	}

	config.Upstream, config.Listen, config.Logger = service, "127.0.0.1:0", logFlags{LogLevel: slog.LevelWarn}.logger(streams.Err)
	running, err := proxy.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), demoDrainTimeout)
		defer cancel()
		_ = running.Shutdown(ctx) // Cutting a session off loses nothing: its database is about to go.
	}()
	url := running.ClientURL(upstream)
	if err := showTour(ctx, url, streams.Out); err != nil {
		return err
	}
	printHowToConnect(ctx, server, url, streams.Out)
	return nil
}

func showTour(ctx context.Context, url string, out io.Writer) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if err := demo.Load(ctx, conn); err != nil {
		return err
	}
	fmt.Fprintln(out, "Started a private Postgres behind the proxy, with invented sample places in the table places.")
	return demo.Tour(ctx, conn.PgConn(), out)
}

// printHowToConnect prints the psql line and, on a terminal, waits for Ctrl-C.
func printHowToConnect(ctx context.Context, server *postgres.Server, url string, out io.Writer) {
	psql := "psql"
	if _, err := exec.LookPath(psql); err != nil {
		psql = server.Program(psql)
	}
	fmt.Fprintf(out, "\nWhile the demo runs, connect with:\n\n    %s '%s'\n\n", psql, url)
	fmt.Fprintf(out, "To follow the guides, run this in another terminal:\n\n    export DB='%s'\n\n", url)

	if !isTerminal(out) {
		fmt.Fprintln(out, "This is not a terminal, so the demo ends here and deletes its database.")
		return
	}
	fmt.Fprintln(out, "Press Ctrl-C to end the demo and delete its database.")
	<-ctx.Done()
}
