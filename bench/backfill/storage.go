//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A layout is one way to keep tags. Its table has a column "answer" with what a backfill will write, so that
// the plain statement writes the same, and needs no join to do so.
type layout struct {
	// columns are made from the array "tags". missed counts the places that lack their answer.
	columns, more, plain, missed string
	flags                        []string
}

func inColumn(answer, plainCondition string) layout {
	return layout{
		columns: fmt.Sprintf("%s AS answer, CASE WHEN false THEN %[1]s END AS tags", answer), more: "SELECT",
		plain:  "UPDATE places SET tags = answer WHERE " + plainCondition,
		missed: "SELECT count(*) FROM places WHERE tags IS DISTINCT FROM answer",
	}
}

var layouts = map[string]layout{
	"array": inColumn("tags", "true"),
	"jsonb": inColumn("to_jsonb(tags)", "true"),
	"text":  inColumn("tags[1]", "answer IS NOT NULL"),
	// Hours, even blank ones, make a row a place. A key gets its first term, and cuisine all of them.
	"osm": {
		columns: `hstore('opening_hours', coalesce(hours, '')) AS tags, hstore('opening_hours', coalesce(hours, '')) || (
			SELECT coalesce(hstore(array_agg(key), array_agg(value)), '') FROM (
				SELECT key, CASE key WHEN 'cuisine' THEN string_agg(value, ';' ORDER BY n) ELSE (array_agg(value ORDER BY n))[1] END AS value
				FROM unnest(tags) WITH ORDINALITY u (tag, n) JOIN terms USING (tag) GROUP BY key) pairs) AS answer`,
		more:   "SELECT",
		plain:  "UPDATE places SET tags = answer WHERE tags <> answer",
		missed: "SELECT count(*) FROM places WHERE tags <> answer",
		flags:  []string{"--allow-other-tags"},
	},
	"junction": {
		columns: "ARRAY(SELECT c.id FROM categories c WHERE c.name = ANY (tags) ORDER BY 1) AS answer",
		more:    "CREATE TABLE place_categories (place_id int REFERENCES places, category_id int REFERENCES categories, PRIMARY KEY (place_id, category_id))",
		plain:   "INSERT INTO place_categories SELECT id, unnest(answer) FROM places",
		missed:  "SELECT count(*) FROM places p WHERE answer <> ARRAY(SELECT category_id FROM place_categories WHERE place_id = p.id ORDER BY 1)",
	},
}

func (b *bench) execAll(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := b.Conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// raceLayouts takes the names of some, with commas between them.
func (b *bench) raceLayouts(ctx context.Context, names string, ours contender) error {
	if err := b.MakePlaces(ctx, rig.Places{Rows: b.rows}); err != nil {
		return err
	}
	if _, err := runWatched(b.Command(ctx, slices.Concat(ours.command, []string{"--no-trigger"})...)); err != nil {
		return err
	}
	err := b.execAll(ctx, "CREATE UNLOGGED TABLE answers AS SELECT * FROM places ORDER BY id",
		"CREATE TABLE categories (id serial PRIMARY KEY, name text UNIQUE)", "INSERT INTO categories (name) SELECT tag FROM pgtags.tags", "ANALYZE categories",
		"CREATE EXTENSION hstore", "CREATE TABLE terms AS SELECT * FROM pgtags.osm_terms WHERE status = 'canonical'", "ALTER TABLE terms ADD PRIMARY KEY (tag)", "ANALYZE terms")
	if err != nil {
		return err
	}
	fmt.Printf("\n%d rows\n\n", b.rows)
	fmt.Println("| Storage | Plain statement, seconds | `backfill`, seconds | Times the plain statement | CPU seconds: plain; client + server |")
	fmt.Println("|---|--:|--:|--:|--:|")
	for name := range strings.SplitSeq(names, ",") {
		l, known := layouts[name]
		if !known {
			return fmt.Errorf("%q is not array, jsonb, text, junction or osm", name)
		}
		var results [2][]result
		for range b.rounds {
			for i, command := range [][]string{{b.Server.Program("psql"), "-Xqc", l.plain, b.URL()}, slices.Concat(ours.command, l.flags)} {
				r, err := b.fill(ctx, l, command)
				if err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				results[i] = append(results[i], r)
			}
		}
		plain, job := median(results[0]), median(results[1])
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.1f; %.1f + %.1f |\n",
			name, plain.seconds, job.seconds, job.seconds/plain.seconds, plain.cpu.Postgres, job.cpu.Others, job.cpu.Postgres)
	}
	return nil
}

// fill times a command on fresh tables, and checks what it wrote.
func (b *bench) fill(ctx context.Context, l layout, command []string) (r result, err error) {
	err = b.execAll(ctx, "DROP TABLE IF EXISTS places, place_categories", "TRUNCATE pgtags.storages, pgtags.proposed_tags, pgtags.backfill_chunks CASCADE",
		"CREATE TABLE places AS SELECT id, name, hours, lat, lon, "+l.columns+" FROM answers", "ALTER TABLE places ADD PRIMARY KEY (id)", l.more,
		"VACUUM ANALYZE places", "CHECKPOINT")
	if err != nil {
		return r, err
	}
	r, err = b.measure(func() error {
		_, err := runWatched(b.Command(ctx, command...))
		return err
	})
	if err != nil {
		return r, err
	}
	var missed int
	if err = b.Conn.QueryRow(ctx, l.missed).Scan(&missed); err == nil && missed > 0 {
		err = fmt.Errorf("%d places have other tags than in an array", missed)
	}
	return r, err
}
