package udf

import (
	"strings"
	"testing"
)

func FuzzRowFeed(f *testing.F) {
	f.Add(strings.Repeat("\x00", 23) + "\x09" + `["a","b"]` + "\x00\x00\x00\x09" + `("x""",y)`)
	f.Fuzz(func(t *testing.T, batch string) {
		batches := make(chan string, 1)
		batches <- batch
		close(batches)
		feed := rowFeed{ctx: t.Context(), batches: batches, maxRows: 100}
		columns, err := feed.columns()
		for err == nil {
			var row []string
			if row, err = feed.next(); err == nil && len(row) != len(columns) {
				t.Errorf("row %q has not the columns %q", row, columns)
			}
		}
	})
}
