package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/importer"
)

type importCommand struct {
	upstreamFlag
	fileFlags
	Table            string   `required:"" placeholder:"NAME" help:"The table to create or add to, written as in SQL."`
	SkipExtraColumns bool     `help:"Leave out the file's columns that an existing table lacks."`
	Files            []string `arg:"" name:"file" sep:"none" help:"${places}"`
}

func (c *importCommand) Run(ctx context.Context, streams Streams) error {
	config, err := parseUpstream(c.Upstream)
	if err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)

	in := newInputs(streams)
	defer in.close()
	in.options = c.options()
	rows, err := in.openFile(ctx, c.Files...)
	if err != nil {
		return err
	}
	result, err := importer.Import(ctx, conn, rows, importer.Options{
		Table:            c.Table,
		SkipExtraColumns: c.SkipExtraColumns,
		Progress:         func(count int) { in.meter.showReading(rows, "importing", count) },
	})
	if err != nil {
		return err
	}
	in.meter.clear()

	var text strings.Builder
	if result.Key != "" {
		fmt.Fprintf(&text, "created table %s with %s; its key is %s\n", c.Table, countOf(result.Rows, "row"), result.Key)
	} else {
		fmt.Fprintf(&text, "added %s to table %s\n", countOf(result.Rows, "row"), c.Table)
	}
	for _, column := range result.Renamed {
		fmt.Fprintf(&text, "column %q comes from %.60q\n", column.To, column.From)
	}
	_, err = fmt.Fprint(streams.Out, text.String())
	return err
}
