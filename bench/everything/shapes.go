package main

import (
	"fmt"
	"strings"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// distinctHours invents another week for each of 60 million ids.
const distinctHours = `format('Mo-Fr %s-%s; Sa 10:00-%s',
	left((time '06:00' + id % 240 * interval '1 minute')::text, 5),
	left((time '15:00' + id / 240 % 420 * interval '1 minute')::text, 5),
	left((time '12:00' + id / 100800 % 600 * interval '1 minute')::text, 5))`

func shapes(rows int) []column {
	var wide strings.Builder
	for i := range 30 {
		fmt.Fprintf(&wide, ", 'an invented remark, number ' || id AS remark%d", i)
	}
	return []column{
		{"Usual, " + countRows(rows), rig.Places{Rows: rows}},
		{"Names of 200 characters", rig.Places{Rows: rows, Name: "rpad('', 200, name || ' ')"}},
		{"Non-Latin names", rig.Places{Rows: rows, Where: `name ~ '^[\u0370-\u1cff\u3040-\ud7a3]'`}},
		{"All-distinct hours", rig.Places{Rows: rows, Hours: distinctHours}},
		{"30 more columns, 1 KB", rig.Places{Rows: rows, More: wide.String()}},
	}
}

func (b *bench) shapeJobs() []job {
	return []job{
		{name: "Stream, with every column", prepare: b.proxied("SELECT *, complete_tags" + arguments + " FROM places")},
		{name: "Read-ahead: filter", prepare: b.proxied(filter)},
		b.predictJob(), b.importJob(), b.backfillJob(),
	}
}
