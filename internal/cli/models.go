package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/texttable"
)

type modelsCommand struct {
	List     modelsListCommand     `cmd:"" help:"List the models of a database."`
	Push     modelsPushCommand     `cmd:"" help:"Store a model file under a new name."`
	Pull     modelsPullCommand     `cmd:"" help:"Write a stored model to a file."`
	Compare  modelsCompareCommand  `cmd:"" help:"Set two models side by side, on labelled places if given."`
	Activate modelsActivateCommand `cmd:"" help:"Make a model the one that calls use by default."`
	Rollback modelsRollbackCommand `cmd:"" help:"Undo the latest activation."`
	Delete   modelsDeleteCommand   `cmd:"" help:"Delete a model that is not active."`
}

// withRegistry runs work on a connection to the database of a URL, and prints what it gives.
func withRegistry(ctx context.Context, url string, out io.Writer, work func(*pgx.Conn) (string, error)) error {
	conn, err := connectUpstream(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	result, err := work(conn)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, result)
	return err
}

type modelsListCommand struct {
	upstreamFlag
	JSON bool `help:"Print the list as JSON."`
}

func (c *modelsListCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		entries, err := registry.List(ctx, conn)
		if err != nil {
			return "", err
		}
		if c.JSON {
			return "", printJSON(streams.Out, entries)
		}
		table := texttable.New("name", "active", "architecture", "tags", "rows", "dev micro-F1", "MB", "checksum", "stored", "by")
		for _, e := range entries {
			var active, tags, rows, score, megabytes string
			if e.Active {
				active = "yes"
			}
			if e.MicroF1 != nil {
				score = percent(*e.MicroF1)
			}
			if e.Tags != nil && e.Examples != nil && e.Bytes != nil {
				tags, rows, megabytes = strconv.Itoa(*e.Tags), strconv.Itoa(*e.Examples), fmt.Sprintf("%.1f", float64(*e.Bytes)/1e6)
			}
			table.Add(e.Name, active, e.Architecture, tags, rows, score, megabytes,
				fmt.Sprintf("%.12s", e.Checksum), e.CreatedAt.Local().Format(time.DateTime), e.CreatedBy)
		}
		return table.Text(), nil
	})
}

type modelArgument struct {
	Name string `arg:"" help:"The model's name in the database."`
	upstreamFlag
}

type modelsPushCommand struct {
	modelArgument
	File string `arg:"" help:"A file from train or pull."`
}

func (c *modelsPushCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		return fmt.Sprintf("Stored %s as model %q.\n", c.File, c.Name), registry.PushFile(ctx, conn, c.Name, c.File)
	})
}

type modelsPullCommand struct {
	modelArgument
	File string `arg:"" help:"Where to write it."`
}

func (c *modelsPullCommand) Run(ctx context.Context, streams Streams) error {
	if err := checkOutput(c.File); err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		file, err := registry.Pull(ctx, conn, c.Name)
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Wrote model %q to %s.\n", c.Name, c.File), writeOutput(c.File, file)
	})
}

type modelsActivateCommand struct{ modelArgument }

func (c *modelsActivateCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		return fmt.Sprintf("Model %q is active.\n", c.Name), registry.Activate(ctx, conn, c.Name)
	})
}

type modelsRollbackCommand struct{ upstreamFlag }

func (c *modelsRollbackCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		name, err := registry.Rollback(ctx, conn)
		return fmt.Sprintf("Model %q is active again.\n", name), err
	})
}

type modelsDeleteCommand struct{ modelArgument }

func (c *modelsDeleteCommand) Run(ctx context.Context, streams Streams) error {
	return withRegistry(ctx, c.Upstream, streams.Out, func(conn *pgx.Conn) (string, error) {
		return fmt.Sprintf("Deleted model %q.\n", c.Name), registry.Delete(ctx, conn, c.Name)
	})
}
