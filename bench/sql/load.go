package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/table"
)

// load fills table source from the file, and makes places from it.
func (b *bench) load(ctx context.Context) error {
	file, err := os.Open(b.data)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := table.ReadText(ctx, b.data, file)
	if err != nil {
		return err
	}
	defer reader.Close()

	if _, err := b.direct.Exec(ctx, "CREATE TABLE source (id int, name text, hours text, lat float8, lon float8, culture text, tags text[])"); err != nil {
		return err
	}
	id := 0
	_, err = b.direct.CopyFrom(ctx, pgx.Identifier{"source"}, []string{"id", "name", "hours", "lat", "lon"}, pgx.CopyFromFunc(func() ([]any, error) {
		if id++; id > b.rows {
			return nil, nil
		}
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s has fewer than %d rows", b.data, b.rows)
		}
		values := []any{id, row.Place.Name, nil, nil, nil}
		if row.Place.Hours != "" {
			values[2] = row.Place.Hours
		}
		if row.Place.HasPosition {
			values[3], values[4] = row.Place.Lat, row.Place.Lon
		}
		return values, err
	}))
	if err != nil {
		return err
	}
	return b.reset(ctx, 1)
}

// reset makes table places afresh from copies of source. Each copy is moved a little, so
// that no row repeats another.
func (b *bench) reset(ctx context.Context, copies int) error {
	for _, statement := range []string{
		"DROP TABLE IF EXISTS places CASCADE",
		fmt.Sprintf(`CREATE TABLE places AS SELECT id + n * %d AS id, name, hours, lat * (1 - n * 1e-7) AS lat, lon, culture, tags
			FROM generate_series(0, %d) n, LATERAL (SELECT * FROM source OFFSET n * 0) s`, b.rows, copies-1),
		"ALTER TABLE places ADD PRIMARY KEY (id)",
		"CREATE VIEW suggested AS SELECT id, name, " + call + " AS tags FROM places",
		"VACUUM ANALYZE places",
		"CHECKPOINT",
	} {
		if _, err := b.direct.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
