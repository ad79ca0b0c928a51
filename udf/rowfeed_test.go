package udf

import (
	"testing"

	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
)

func FuzzRowFeed(f *testing.F) {
	f.Add(protocoltest.Window([]string{`["a","b"]`, `("x""",y)`}))
	f.Fuzz(func(t *testing.T, batch string) {
		batches := make(chan string, 1)
		batches <- batch
		close(batches)
		feed := rowFeed{ctx: t.Context(), batches: batches, maxRows: 100}
		columns, err := feed.columns()
		for err == nil {
			var row []string
			row, err = feed.next()
			if err == nil && len(row) != len(columns) {
				t.Errorf("row %q has not the columns %q", row, columns)
			}
		}
	})
}
