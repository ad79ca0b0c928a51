package main

import (
	"fmt"
	"os/exec"
	"slices"
)

// A layout is one way to keep tags. Its table has a column "answer" with what a backfill will
// write, so that the plain statement writes the same, and needs no join to do so.
type layout struct {
	name string
	// columns are made from those of table answers, after setUp. The statement more completes the layout.
	setUp, columns, more string
	// The query missed counts the places that lack their answer.
	plain, missed, flags string
}

func inColumn(name, position, answer string) layout {
	return layout{
		name: name, columns: fmt.Sprintf("%s, %s AS answer, CASE WHEN false THEN %[2]s END AS tags", position, answer),
		plain:  "UPDATE places SET tags = answer WHERE answer IS NOT NULL",
		missed: "SELECT count(*) FROM places WHERE tags IS DISTINCT FROM answer",
	}
}

var (
	array    = inColumn("Array", "lat, lon", "tags")
	junction = layout{
		name:    "Junction table",
		setUp:   "CREATE TABLE categories (id serial PRIMARY KEY, name text UNIQUE); INSERT INTO categories (name) SELECT tag FROM pgtags.tags; ANALYZE categories",
		columns: "lat, lon, ARRAY(SELECT c.id FROM categories c WHERE c.name = ANY (tags) ORDER BY 1) AS answer",
		more:    "CREATE TABLE place_categories (place_id int REFERENCES places, category_id int REFERENCES categories, PRIMARY KEY (place_id, category_id))",
		plain:   "INSERT INTO place_categories SELECT id, unnest(answer) FROM places",
		missed:  "SELECT count(*) FROM places p WHERE answer <> ARRAY(SELECT category_id FROM place_categories WHERE place_id = p.id ORDER BY 1)",
	}
	// Hours, even blank ones, make a row a place. A key gets its first term, and cuisine all of them.
	osm = layout{
		name: "OpenStreetMap",
		setUp: `CREATE EXTENSION hstore; CREATE TABLE terms AS SELECT * FROM pgtags.osm_terms WHERE status = 'canonical';
			ALTER TABLE terms ADD PRIMARY KEY (tag); ANALYZE terms`,
		columns: `lat, lon, id::bigint AS node_id, hstore('opening_hours', coalesce(hours, '')) AS tags, hstore('opening_hours', coalesce(hours, '')) || (
			SELECT coalesce(hstore(array_agg(key), array_agg(value)), '') FROM (
				SELECT key, CASE key WHEN 'cuisine' THEN string_agg(value, ';' ORDER BY n) ELSE (array_agg(value ORDER BY n))[1] END AS value
				FROM unnest(tags) WITH ORDINALITY u (tag, n) JOIN terms USING (tag) GROUP BY key) pairs) AS answer`,
		plain:  "UPDATE places SET tags = answer WHERE tags <> answer",
		missed: "SELECT count(*) FROM places WHERE tags <> answer",
		flags:  "--allow-other-tags",
	}
)

// layOut makes table places afresh, without tags.
func (b *bench) layOut(l layout, rows int) {
	b.needAnswers()
	b.prepare(l.name, func() {
		b.exec(l.setUp, fmt.Sprintf("CREATE UNLOGGED TABLE %q AS SELECT id, name, hours, %s FROM answers", l.name, l.columns))
	})
	b.makePlaces(rows, l.rows(rows), l.more)
}

// rows gives the query that fills table places.
func (l layout) rows(count int) string { return fmt.Sprintf("TABLE %q LIMIT %d", l.name, count) }

// on gives a job that takes its steps on a fresh table, and times the last. With verify,
// every place must end with its answer.
func (b *bench) on(l layout, name string, verify bool, steps ...step) *job {
	return &job{name: l.name + ": " + name, run: func(s setting) (measured sample) {
		b.layOut(l, s.rows)
		for _, step := range steps {
			measured = step(s)
		}
		if verify {
			b.want(0, "places with other tags than the model's", l.missed)
		}
		return measured
	}}
}

type step func(setting) sample

func (b *bench) commandStep(line string) step {
	return func(s setting) sample {
		return timeCommand(b.timeOnce, s.rows, func() *exec.Cmd { return b.pgtags(s.route, line) })
	}
}

func (b *bench) statementStep(statement string) step {
	return func(s setting) sample { return b.timeOnce(s.rows, func() { b.send(b.direct[s.route], statement) }) }
}

func (b *bench) storage() table {
	few, medium, distant, took := sized(fewRows, near), sized(b.Rows/10, near), sized(b.Rows/10, far), sized(b.Rows, near)
	few.once, medium.once, distant.once = true, true, true
	t := table{name: "storage", heading: "Job", columns: []column{
		few, medium, distant, took, medium.also("Peak memory at "+medium.title, memory, size), took.also("At "+took.title, memory, size),
	}}
	geography := inColumn("Array and `geography`", "ST_Point(lon, lat)::geography AS location", "tags")
	geography.setUp = "CREATE EXTENSION postgis"
	for _, l := range []layout{array, geography, inColumn("`jsonb`", "lat, lon", "to_jsonb(tags)"), inColumn("Text", "lat, lon", "tags[1]"), junction, osm} {
		plain, backfill := b.on(l, "plain statement", true, b.statementStep(l.plain)), b.on(l, "`backfill`", true, b.commandStep("backfill places "+l.flags))
		t.jobs = append(t.jobs, plain, backfill)
		t.ratios = append(t.ratios, took.ratio(l.name+": time of `backfill`, over the plain statement's", backfill, plain, goal{most: 2.5}))
	}

	plain, backfill, suggest := t.jobs[0], t.jobs[1], b.commandStep("backfill places --suggest")
	script := b.withFastText(b.on(array, "script to export, score and import", false, func(s setting) sample {
		return timeCommand(b.timeOnce, s.rows, func() *exec.Cmd { return b.script(s.route, "tag") })
	}))
	watch := b.on(array, "`watch`, on a backlog", true, b.drain)
	repeat(plain, backfill, script)
	t.jobs = slices.Insert(t.jobs, 2, script, watch,
		b.on(array, "`backfill undo`", false, b.commandStep("backfill places"), b.commandStep("backfill undo places")).upTo(b.Rows/10),
		b.on(array, "`backfill --suggest`", false, suggest).upTo(b.Rows/10),
		b.on(array, "`accept_where`", false, suggest, b.statementStep("SELECT pgtags.accept_where('places', 'true')")).upTo(b.Rows/10))
	t.jobs = append(t.jobs, b.on(osm, "`export`", false, b.commandStep("backfill places --suggest "+osm.flags), b.commandStep("export places")).upTo(b.Rows/10))
	t.ratios = append(t.ratios,
		took.ratio("Speed of `backfill`, over the script's", script, backfill, goal{least: 2}),
		took.ratio("Speed of `watch` on a backlog, over that of `backfill`", backfill, watch, goal{least: 0.5}),
		ratio{"Peak memory of `watch`, over that for a tenth of the backlog", cell{watch, t.columns[5]}, cell{watch, t.columns[4]}, goal{}})
	return t
}
