package demo

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
)

type stop struct{ title, sql string }

var tour = []stop{
	{"Tag places in any script, from their name, opening hours and position.", `
SELECT name, complete_tags(name, hours, lat, lon, culture)
FROM places ORDER BY id LIMIT 12;`},

	{"Culture says whose eyes to see a place through.", `
SELECT culture, tag, round(score::numeric, 2) AS score
FROM unnest(ARRAY['IT', 'en-US', 'Japan']) AS culture,
     tag_scores('Bar Luna', NULL, NULL, NULL, culture, threshold => 0, top_k => 2);`},

	{"See how far each word, the hours and the location moved a tag.", `
SELECT tag, input, piece, round(effect::numeric, 2) AS effect
FROM explain_tags('Sunrise Bakery', 'Mo-Sa 06:00-14:00', 40.71, -74.01) LIMIT 10;`},

	{"The functions work wherever SQL allows one: filter, join or group by their results.", `
SELECT tag, count(*) AS places
FROM places, unnest(complete_tags(name, hours, lat, lon, culture)) AS tag
GROUP BY tag ORDER BY places DESC, tag LIMIT 5;`},

	{"The model reads the tags that a place has. They rule out some guesses, and bring others.", `
SELECT name, tags, complete_tags(name, NULL, lat, lon) AS from_the_name,
       complete_tags(name, NULL, lat, lon, known => tags) AS completed
FROM (VALUES ('Zio Nando', 41.90, 12.48, ARRAY['Shoe Store']),
             ('Jalisco Gate', 34.05, -118.20, ARRAY['Fast Food']),
             ('Blue Harbor', NULL, NULL, ARRAY['Sushi'])) AS invented (name, lat, lon, tags);`},

	{"Complete the tags that places already have. With known => tags, none is ever dropped.", `
UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags)
WHERE tags IS NOT NULL RETURNING name, tags;`},
}

// Tour runs a few statements on the sample places, and prints each with its result.
// It rolls them back, so that the guides start from the table as it was loaded.
func Tour(ctx context.Context, conn *pgconn.PgConn, out io.Writer) error {
	if err := conn.Exec(ctx, "BEGIN").Close(); err != nil {
		return fmt.Errorf("begin the tour: %w", err)
	}
	for _, stop := range tour {
		fmt.Fprintf(out, "\n-- %s%s\n\n", stop.title, stop.sql)
		result := conn.ExecParams(ctx, stop.sql, nil, nil, nil, nil).Read()
		if result.Err != nil {
			return fmt.Errorf("run the tour: %w", result.Err)
		}
		printTable(out, result)
	}
	fmt.Fprintln(out, "\nThe tour rolls its UPDATE back, so that you can try it yourself.")
	return conn.Exec(ctx, "ROLLBACK").Close()
}
