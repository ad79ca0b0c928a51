package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// ReadColumns reads a CSV or TSV file that is not about places, by the same rules. Each
// wanted column is given by its names, the best first. A row has their fields, in a reused slice.
func ReadColumns(ctx context.Context, name string, input io.Reader, wanted [][]string) iter.Seq2[[]string, error] {
	return func(yield func([]string, error) bool) {
		rows := &textSource{textBuffer: newTextBuffer(ctx, input, nil)}
		defer rows.close()
		indexes, err := rows.findHeaderWith(wanted)
		if err != nil {
			yield(nil, fmt.Errorf("%s: %w", name, err))
			return
		}
		picked := make([]string, len(indexes))
		for {
			fields, err := rows.next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(nil, fmt.Errorf("%s, %s: %w", name, rows.where(), err))
				}
				return
			}
			for i, index := range indexes {
				picked[i] = fields[index]
			}
			if !yield(picked, nil) {
				return
			}
		}
	}
}

func (s *textSource) findHeaderWith(wanted [][]string) (indexes []int, err error) {
	var best []string
	for _, names := range wanted {
		best = append(best, names[0])
	}
	countKnown := func(header []string) (count int) {
		indexes = indexes[:0]
		for _, names := range wanted {
			index := Absent
			for _, name := range names {
				index = IndexOf(header, name)
				if index != Absent {
					count++
					break
				}
			}
			indexes = append(indexes, index)
		}
		return count
	}
	if err := s.fill(); err != nil {
		return nil, err
	}
	header, err := s.readHeader(strings.Join(best, ","), countKnown)
	if err == nil && countKnown(header) < len(wanted) {
		err = noColumnError(best[slices.Index(indexes, Absent)], header)
	}
	return indexes, err
}
