// Package osmexport writes the values that pgtags proposed for tables of osm2pgsql in a form that
// mappers can check. It only writes a file: nothing in pgtags talks to OpenStreetMap or MapRoulette.
package osmexport

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
)

// Options say what to export.
type Options struct {
	// Tables are written as in SQL.
	Tables []string
	// IDs and TagsColumn are as in pgtags.osm_changes, and may be blank.
	IDs, TagsColumn string
	// Where is an SQL condition on the rows of pgtags.osm_changes. Blank takes them all.
	Where  string
	Format Format
}

// Totals count what was written.
type Totals struct{ Elements, Values int }

// An element that is in several tables gets one task, with one value for each key but cuisine.
// The condition has lines of its own, since it may end in a comment.
const changesQuery = `
	SELECT element, coalesce(min(name), ''), min(lat), min(lon), json_agg(json_build_object(
		'key', key, 'value', value, 'status', status, 'score', round(score::numeric, 3)) ORDER BY key, score DESC, value)
	FROM (
		SELECT DISTINCT ON (element, key, CASE key WHEN 'cuisine' THEN value END) c.*
		FROM unnest($1::text[]::regclass[]) target, pgtags.osm_changes(target, nullif($2, ''), nullif($3, '')) c WHERE (
%s
		) ORDER BY element, key, CASE key WHEN 'cuisine' THEN value END, status = 'accepted' DESC, score DESC) changes
	GROUP BY element ORDER BY element COLLATE "C"`

// Export writes nothing if the query fails.
func Export(ctx context.Context, conn *pgx.Conn, options Options, to io.Writer) (totals Totals, err error) {
	out := bufio.NewWriter(to)
	fmt.Fprint(out, options.Format.header)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, fmt.Sprintf(changesQuery, cmp.Or(options.Where, "true")), options.Tables, options.IDs, options.TagsColumn) // ForEachRow reports it
		var e element
		_, err := pgx.ForEachRow(rows, []any{&e.id, &e.name, &e.lat, &e.lon, &e.changes}, func() error {
			totals.Elements++
			totals.Values += len(e.changes)
			return options.Format.write(out, &e)
		})
		return err
	})
	if err != nil {
		return totals, err
	}
	return totals, out.Flush()
}
