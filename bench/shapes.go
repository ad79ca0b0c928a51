package main

import (
	"fmt"
	"os/exec"
	"strings"
)

// distinctHours invents another week for each of 60 million ids.
const distinctHours = `format('Mo-Fr %s-%s; Sa 10:00-%s',
	left((time '06:00' + id % 240 * interval '1 minute')::text, 5),
	left((time '15:00' + id / 240 % 420 * interval '1 minute')::text, 5),
	left((time '12:00' + id / 100800 % 600 * interval '1 minute')::text, 5))`

// shapes changes one thing about the places at a time.
func (b *bench) shapes() table {
	var wide strings.Builder
	for i := range 30 {
		fmt.Fprintf(&wide, ", 'an invented remark, number ' || id AS remark%d", i)
	}
	shape := func(title string, p places) column {
		p.rows = b.Rows / 10
		return column{title: title, setting: setting{places: p}, figure: wall, format: duration}
	}
	return table{
		name: "shapes", heading: countRows(b.Rows / 10),
		columns: []column{
			shape("Names of 200 characters", places{name: "rpad('', 200, name || ' ')"}),
			shape("Non-Latin names", places{where: `name ~ '^[\u0370-\u1cff\u3040-\ud7a3]'`}),
			shape("All-distinct hours", places{hours: distinctHours}),
			shape("30 more columns, 1 KB", places{more: wide.String()}),
		},
		jobs: []*job{
			b.statement("SELECT, with every column", b.proxied, "SELECT *, "+call+" FROM places"),
			b.statement("Filter", b.proxied, filter),
			b.onFile("`predict`", b.csv, "predict FILE"),
			b.onFile("`import`", b.csv, "import --table NEW FILE"),
			{name: "`backfill`", run: func(s setting) sample {
				b.use(s.untagged())
				return timeCommand(b.timeOnce, s.rows, func() *exec.Cmd { return b.pgtags(near, "backfill places") })
			}},
		},
	}
}
