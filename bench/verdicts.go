package main

import "fmt"

// verdicts measures quality and not time: what a model learns from verdicts. It needs the data set foursquare.
func (b *bench) verdicts() table {
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	t := table{name: "verdicts", heading: "Seed", optional: true, columns: []column{
		rates("Suggestions", "count"), {title: "Right before", figure: "before", format: percent}, {title: "Right after", figure: "after", format: percent},
	}}
	for seed := 1; seed <= b.Rounds; seed++ {
		t.jobs = append(t.jobs, &job{name: fmt.Sprint(seed), run: func(setting) sample { return b.retrain(seed) }})
	}
	return t
}

// retrain hides the tags of most places, judges suggestions by those tags, and trains again. Both
// models then suggest tags for fresh places, and are compared on as many as the first makes by default.
func (b *bench) retrain(seed int) sample {
	const rows, labelled, judged, freshRows = 60_000, 20_000, 5000, 30_000
	b.prepare("foursquare", func() {
		b.load("truth", b.read("foursquare/train", rows))
		b.load("fresh", b.read("foursquare/dev", freshRows))
	})
	train := fmt.Sprintf("train --table places --from starter --seed %d --out ", seed)

	b.makePlaces(rows, fmt.Sprintf("SELECT id, name, hours, lat, lon, CASE WHEN id <= %d THEN tags END AS tags FROM truth", labelled))
	run(b.pgtags(near, train+"before.pgtags"))
	run(b.command(near, b.binary, "backfill", "places", "--suggest", "--where=tags IS NULL", "--model=before.pgtags"))
	b.exec(fmt.Sprintf(`CREATE TEMP TABLE judged AS SELECT key, tag, tag = ANY (tags) AS is_right
		FROM pgtags.suggestions JOIN truth ON id = key::int ORDER BY md5(key || tag || '--seed=%d') LIMIT %d`, seed, judged),
		`SELECT pgtags.accept_where('places', '(key, tag) IN (SELECT key, tag FROM judged WHERE is_right)'),
		pgtags.reject_where('places', '(key, tag) IN (SELECT key, tag FROM judged WHERE NOT is_right)'); DROP TABLE judged`)
	b.want(judged, "verdicts", "SELECT judged FROM pgtags.verdicts WHERE tag IS NULL AND min_score = 0")
	run(b.pgtags(near, train+"after.pgtags"))

	const precision = `SELECT avg(is_right::int) FROM (SELECT tag = ANY (tags) AS is_right
		FROM pgtags.suggestions JOIN fresh ON id = key::int ORDER BY score DESC LIMIT %.0f) best HAVING count(*) = %.0[1]f`
	b.makePlaces(freshRows, "SELECT id, name, hours, lat, lon, NULL::text[] AS tags FROM fresh")
	run(b.pgtags(near, "backfill places --suggest --model before.pgtags"))
	s := sample{"count": query[float64](b, "SELECT count(*)::float8 FROM pgtags.suggestions")}
	s["before"] = query[float64](b, precision, s["count"])
	run(b.pgtags(near, "backfill places --suggest --threshold 0.3 --model after.pgtags"))
	s["after"] = query[float64](b, precision, s["count"])
	return s
}
