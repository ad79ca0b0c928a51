package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/table"
)

// LoadSource fills table source with the first places of a file that has tags.
func (b *Bed) LoadSource(ctx context.Context, path string, rows int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := table.ReadText(ctx, path, file)
	if err != nil {
		return err
	}
	defer reader.Close()

	if _, err := b.Conn.Exec(ctx, "CREATE UNLOGGED TABLE source (id int, name text, hours text, lat float8, lon float8, culture text, tags text[])"); err != nil {
		return err
	}
	// Each query of source then starts at its first row.
	if _, err := b.Conn.Exec(ctx, "SET synchronize_seqscans = off"); err != nil {
		return err
	}
	id := 0
	_, err = b.Conn.CopyFrom(ctx, pgx.Identifier{"source"}, []string{"id", "name", "tags", "hours", "lat", "lon"}, pgx.CopyFromFunc(func() ([]any, error) {
		if id++; id > rows {
			return nil, nil
		}
		example, _, err := reader.NextExample()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s has fewer than %d rows", path, rows)
		}
		place := example.Place
		values := []any{id, place.Name, example.Tags, nil, nil, nil}
		if place.Hours != "" {
			values[3] = place.Hours
		}
		if place.HasPosition {
			values[4], values[5] = place.Lat, place.Lon
		}
		return values, err
	}))
	return err
}

// Places describes rows that are made from table source. The text fields are SQL over
// its columns, and by default give its places as they are, without their tags.
type Places struct {
	Rows              int
	Name, Hours, Tags string
	// More is further output columns, each after a comma.
	More  string
	Where string
}

// Query selects the rows. Past the end of source come copies, each moved a little, so
// that no row repeats another.
func (p Places) Query() string {
	return fmt.Sprintf(`SELECT (row_number() OVER ())::int AS id, s.* FROM generate_series(0, 999) n, LATERAL (
		SELECT %s AS name, %s AS hours, lat * (1 - n * 1e-7::float8) AS lat, lon, culture, %s AS tags %s FROM source WHERE %s OFFSET n * 0) s LIMIT %d`,
		cmp.Or(p.Name, "name"), cmp.Or(p.Hours, "hours"), cmp.Or(p.Tags, "NULL::text[]"), p.More, cmp.Or(p.Where, "true"), p.Rows)
}

// MakePlaces makes table places afresh, then runs the given statements.
func (b *Bed) MakePlaces(ctx context.Context, places Places, statements ...string) error {
	for _, statement := range slices.Concat([]string{
		"DROP TABLE IF EXISTS places CASCADE",
		"CREATE TABLE places AS " + places.Query(),
		"ALTER TABLE places ADD PRIMARY KEY (id)",
	}, statements, []string{"VACUUM ANALYZE places", "CHECKPOINT"}) {
		if _, err := b.Conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	var rows int
	err := b.Conn.QueryRow(ctx, "SELECT coalesce(max(id), 0) FROM places").Scan(&rows)
	if err == nil && rows != places.Rows {
		err = fmt.Errorf("the data gives only %d of %d rows", rows, places.Rows)
	}
	return err
}
