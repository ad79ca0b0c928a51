package demo

import (
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rivo/uniseg"
)

// printTable lays a result out much as psql does. It pads by width on screen, which
// text/tabwriter does not know: a CJK character takes two cells and a combining mark none.
func printTable(out io.Writer, result *pgconn.Result) {
	header := make([][]byte, len(result.FieldDescriptions))
	for i, field := range result.FieldDescriptions {
		header[i] = []byte(field.Name)
	}
	rows := append([][][]byte{header}, result.Rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, value := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(string(value)))
		}
	}

	cells := make([]string, len(header))
	for number, row := range rows {
		for i, value := range row {
			cells[i] = string(value) + strings.Repeat(" ", widths[i]-uniseg.StringWidth(string(value)))
		}
		fmt.Fprintln(out, "", strings.TrimRight(strings.Join(cells, " | "), " "))
		if number == 0 {
			for i, width := range widths {
				cells[i] = strings.Repeat("-", width+2)
			}
			fmt.Fprintln(out, strings.Join(cells, "+"))
		}
	}
}
