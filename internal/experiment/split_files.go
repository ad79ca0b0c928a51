package experiment

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
)

// WriteSplit writes the rows that have tags, with all their columns, to a new CSV file
// for each part. It writes all three or none, and returns how many rows went where.
func WriteSplit(rows *table.Reader, dir string, seed uint64) (counts [partCount]int, untagged int, err error) {
	examples, lines, untagged, err := readLines(rows)
	if err != nil {
		return counts, 0, err
	}
	header, lineEnd := csvLine(rows.Header()), "\n"
	// The reader removes the apostrophes before formulas only in a file that has this column.
	if !slices.Contains(rows.Header(), table.PredictedColumn) && (header.marked || slices.ContainsFunc(lines, func(l line) bool { return l.marked })) {
		header.text, lineEnd = append(header.text, ","+table.PredictedColumn...), ",\n"
	}
	var files [partCount][]byte
	for part := range files {
		files[part] = slices.Concat(header.text, []byte("\n"))
	}
	for i, part := range Stratify(examples, seed) {
		files[part] = append(append(files[part], lines[i].text...), lineEnd...)
		counts[part]++
	}
	return counts, untagged, createAll(dir, files)
}

func readLines(rows *table.Reader) (examples []model.Example, lines []line, untagged int, err error) {
	if err := rows.RequireTags(); err != nil {
		return nil, nil, 0, err
	}
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, 0, err
		}
		var e model.Example
		if e.Tags, err = rows.Tags(); err != nil {
			return nil, nil, 0, err
		} else if e.Tags == nil {
			untagged++
			continue
		}
		examples, lines = append(examples, e.Clone()), append(lines, csvLine(row.Fields))
	}
	if len(examples) == 0 {
		return nil, nil, 0, fmt.Errorf("%s has no rows with tags", rows.Name())
	}
	return examples, lines, untagged, nil
}

// A line is a row of CSV, without its end.
type line struct {
	text   []byte
	marked bool // some formula in it has an apostrophe
}

func csvLine(fields []string) line {
	var text []byte
	for _, field := range fields {
		text = append(table.AppendCell(text, field), ',')
	}
	return line{text[:len(text)-1], slices.ContainsFunc(fields, table.IsFormula)}
}

func createAll(dir string, contents [partCount][]byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var created []string
	for part := range partCount {
		file, err := os.OpenFile(filepath.Join(dir, part.String()+".csv"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			created = append(created, file.Name())
			_, err = file.Write(contents[part])
			err = errors.Join(err, file.Close())
		}
		if err != nil {
			for _, path := range created {
				os.Remove(path)
			}
			return err
		}
	}
	return nil
}
