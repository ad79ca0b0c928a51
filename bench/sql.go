package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

const (
	arguments = "(name, hours, lat, lon, culture)"
	call      = "complete_tags" + arguments
	withKnown = "(name, hours, lat, lon, culture, known => tags)"

	plainSelect = "SELECT name, hours, lat, lon, culture FROM places"
	selectAll   = "SELECT name, " + call + " FROM places"
	filter      = "SELECT count(*) FROM places WHERE 'Cafe' = ANY (" + call + ")"
	update      = "UPDATE places SET tags = complete_tags" + withKnown
	plainUpdate = "UPDATE places SET tags = '{Restaurant}'"
	peerSelect  = "SELECT name, " + peerCall + " FROM places"
	peerUpdate  = "UPDATE places SET tags = tags || " + peerCall
)

// statement gives a job that sends it by one of the links. An UPDATE gets a fresh table without tags.
func (b *bench) statement(name string, links map[route]link, text string) *job {
	return &job{name: name, run: func(s setting) sample {
		timer, l := b.time, links[s.route]
		if strings.HasPrefix(text, "UPDATE") {
			timer, s.places = b.timeOnce, s.untagged()
		}
		b.use(s.places)
		measured := timer(s.rows, func() { b.send(l, text) })
		if l.process != nil {
			measured[memory] = peakMemory(must(l.process.Proc()))
		}
		return measured
	}}
}

// reader gives a job that runs a program on table places, which it leaves as it is.
func (b *bench) reader(name string, command func() *exec.Cmd) *job {
	return &job{name: name, run: func(s setting) sample {
		b.use(s.places)
		return b.time(s.rows, func() { run(command()) })
	}}
}

// large has the statements on which the goals are set.
func (b *bench) large() table {
	var (
		plain      = b.statement("Plain SELECT of the arguments", b.direct, plainSelect)
		stream     = b.statement("SELECT", b.proxied, selectAll)
		known      = b.statement("SELECT with `known`", b.proxied, "SELECT name, complete_tags"+withKnown+" FROM places")
		pySelect   = b.withFastText(b.statement("PL/Python: SELECT", b.direct, peerSelect))
		readAhead  = b.statement("Filter", b.proxied, filter)
		pyFilter   = b.withFastText(b.statement("PL/Python: filter", b.direct, "SELECT count(*) FROM places WHERE 'Cafe' = ANY ("+peerCall+")"))
		export     = b.withFastText(b.reader("Script: export and score", func() *exec.Cmd { return b.script(near, "export") }))
		plainWrite = b.statement("Plain UPDATE to a constant", b.direct, plainUpdate)
		write      = b.statement("UPDATE", b.proxied, update)
		pyUpdate   = b.withFastText(b.statement("PL/Python: UPDATE", b.direct, peerUpdate))
		psql       = b.reader("SELECT, by psql", func() *exec.Cmd {
			return b.command(near, b.server.Program("psql"), "-XAt", "-o", os.DevNull, "-c", selectAll, b.proxied[near].url)
		})
		insert, watchedInsert = b.writer("INSERT", false, fill), b.writer("INSERT, watched", true, fill)
		visit, watchedVisit   = b.writer("UPDATE of another column", false, fill, countVisit), b.writer("UPDATE of another column, watched", true, fill, countVisit)
	)
	repeat(plain, stream, known, readAhead, plainWrite, write, insert, watchedInsert, visit, watchedVisit)
	took := sized(b.Rows, near)
	perRow := took.also("Postgres's CPU for a row", postgresCPU, duration)
	return table{
		name: "large", heading: "Statement",
		columns: []column{took, took.also("CPU of all processes", allCPU, duration), perRow, took.also("Proxy's peak memory so far", memory, size)},
		jobs:    []*job{plain, stream, known, pySelect, readAhead, pyFilter, psql, export, plainWrite, write, pyUpdate, insert, watchedInsert, visit, watchedVisit},
		ratios: []ratio{
			took.ratio("Speed of a SELECT, over PL/Python's", pySelect, stream, goal{least: 4.5}),
			took.ratio("Speed of a filter, over PL/Python's", pyFilter, readAhead, goal{least: 2.5}),
			took.ratio("Speed of an UPDATE, over PL/Python's", pyUpdate, write, goal{least: 2.5}),
			took.ratio("Speed of a SELECT by psql, over the script's", export, psql, goal{least: 2}),
			took.ratio("Time of an UPDATE, over a plain one's", write, plainWrite, goal{most: 2.5}),
			perRow.ratio("Postgres's CPU for a streamed call, over a plain SELECT's", stream, plain, goal{most: 3}),
			perRow.ratio("Postgres's CPU for a call with `known`, over a plain SELECT's", known, plain, goal{most: 4}),
			perRow.ratio("Postgres's CPU for a call that is read ahead, over a plain SELECT's", readAhead, plain, goal{most: 11}),
			took.ratio("Time of an INSERT into a watched table, over a plain one's", watchedInsert, insert, goal{most: 1.25}),
			took.ratio("Time of an UPDATE of another column there, over a plain one's", watchedVisit, visit, goal{}),
		},
	}
}

// functions has every function, and every way in which a call is answered.
func (b *bench) functions() table {
	const (
		someTag = "('{Bakery,Bank,Bar,Cafe,Hotel,Pharmacy,Restaurant}'::text[])[id % 7 + 1]"
		// These rows take a round trip each, and explanations many passes of the model.
		asked, explained = 300, 5000
	)
	selecting := func(name, list string) *job { return b.statement(name, b.proxied, "SELECT name, "+list+" FROM places") }
	joining := func(name, rows string) *job {
		return b.statement(name, b.proxied, "SELECT name, r.* FROM places, "+rows+" r")
	}
	stream, pySelect := b.statement("`complete_tags`", b.proxied, selectAll), b.withFastText(b.statement("PL/Python: SELECT", b.direct, peerSelect))
	write := b.statement("`complete_tags`, in an UPDATE", b.proxied, update)
	one, few, medium, distant := sized(1, near), sized(fewRows, near), sized(b.Rows/10, near), sized(b.Rows/10, far)
	return table{
		name: "functions", heading: "Statement",
		columns: []column{one, sized(1, far), few, medium, distant},
		jobs: []*job{
			b.statement("Plain SELECT of the arguments", b.direct, plainSelect), stream, pySelect,
			selecting("`complete_tags`, with `model` and a country's name", "complete_tags(name, hours, lat, lon, 'Japan', model => 'starter')"),
			b.statement("`complete_tags`, in a subquery", b.proxied, "SELECT * FROM ("+selectAll+") AS q"),
			b.statement("`complete_tags`, by COPY", b.proxied, "COPY ("+selectAll+") TO STDOUT"),
			b.statement("`complete_tags`, in a filter", b.proxied, filter),
			b.statement("`complete_tags`, in a view that is grouped", b.proxied, "SELECT tags[1], count(*) FROM suggested GROUP BY 1"),
			selecting("`best_tag`", "best_tag"+arguments),
			selecting("`best_tag_in`", "best_tag_in('Cuisine', name, hours, lat, lon)"),
			selecting("`group_score`", "group_score('Shop', name, hours, lat, lon)"),
			joining("`tag_scores`", "tag_scores"+arguments),
			joining("`tag_conflicts`", "tag_conflicts"+withKnown),
			selecting("`parse_hours`, all distinct", "pgtags.parse_hours("+distinctHours+")"),
			joining("`explain_tags`", "explain_tags"+arguments).upTo(explained),
			joining("`explain_completion`", "explain_completion"+withKnown).upTo(explained),
			joining("`similar_tags`, of seven tags", "pgtags.similar_tags("+someTag+")").upTo(asked),
			joining("`translate_tag`", "pgtags.translate_tag("+someTag+", 'GB', 'JP')").upTo(asked),
			b.statement("`complete_tags`, with a volatile argument", b.proxied, "SELECT count(complete_tags(name, hours, lat + 0 * random(), lon)) FROM places").upTo(asked),
			{name: "`complete_tags`, in each row of VALUES", most: asked, run: b.values},
			{name: "`pgtags.train`, from the starter", most: fewRows, run: b.trainBySQL},
			b.statement("Plain UPDATE to a constant", b.direct, plainUpdate), write,
			b.withFastText(b.statement("PL/Python: UPDATE", b.direct, peerUpdate)),
		},
		ratios: []ratio{
			one.ratio("Speed of a SELECT of one row, over PL/Python's", pySelect, stream, goal{}),
			few.ratio("Speed of a SELECT of 1,000 rows, over PL/Python's", pySelect, stream, goal{}),
			{"Time of an UPDATE on a far server, over that on a near one", cell{write, distant}, cell{write, medium}, goal{most: 1.3}},
		},
	}
}

func (b *bench) values(s setting) sample {
	b.use(s.places)
	statement := query[string](b, "%s", `SELECT 'VALUES ' || string_agg(format('(complete_tags(%L, %L, %L, %L))', name, hours, lat, lon), ', ') FROM places`)
	return b.time(s.rows, func() { b.send(b.proxied[s.route], statement) })
}

func (b *bench) trainBySQL(s setting) sample {
	if s.rows == 1 {
		return nil
	}
	b.use(s.places)
	return b.time(s.rows, func() {
		b.send(b.proxied[s.route], fmt.Sprintf("CALL pgtags.train('%s', 'places', from_model => 'starter')", b.newName()))
	})
}
