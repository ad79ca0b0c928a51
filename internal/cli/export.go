package cli

import (
	"context"
	"fmt"

	"github.com/pgtags/pgtags/internal/osmexport"
)

type exportCommand struct {
	upstreamFlag
	Tables     []string `arg:"" name:"table" sep:"none" help:"Tables of osm2pgsql that backfill has run on, written as in SQL."`
	Format     string   `enum:"csv,maproulette" default:"csv" help:"csv, or maproulette for a tag-fix challenge."`
	Where      string   `placeholder:"SQL" env:"-" help:"Export only the values that meet this condition, such as \"status = 'accepted'\" or \"score >= 0.9\"."`
	IDs        string   `name:"ids" enum:",node,way,area,relation,any" default:"" placeholder:"TYPE" help:"The type of the ids in a flex table's column osm_id, as its style gives it: node, way, area, relation or any."`
	TagsColumn string   `placeholder:"NAME" help:"The column of tags, if backfill has run on several."`
}

func (c *exportCommand) Run(ctx context.Context, streams Streams) error {
	conn, err := connectUpstream(ctx, c.Upstream)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	options := osmexport.Options{Tables: c.Tables, IDs: c.IDs, TagsColumn: c.TagsColumn, Where: c.Where, Format: osmexport.Formats[c.Format]}
	totals, err := osmexport.Export(ctx, conn, options, streams.Out)
	if err == nil {
		fmt.Fprintf(streams.Err, "exported %s for %s\n", countOf(totals.Values, "value"), countOf(totals.Elements, "element"))
	}
	return err
}
