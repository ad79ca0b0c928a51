package table

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/pgtags/pgtags/model"
)

// Examples are kept by the thousand, so each must be small, and must not hold on to a long row.
const (
	maxExampleBytes = 64 << 10
	longRowBytes    = 4 << 10
)

// Examples streams the remaining rows with their tags. A row whose tags are NULL or an empty cell has not been
// labelled and is left out; {} means that no tag applies. From this call on, fields that no Column reads may be
// left empty.
func (r *Reader) Examples() (model.Examples, error) {
	if err := r.RequireTags(); err != nil {
		return nil, err
	}
	r.readOnlyExamples()
	return func(yield func(model.Example, error) bool) {
		for {
			example, labelled, err := r.NextExample()
			if err == nil && !labelled {
				r.unlabelled++
			} else if errors.Is(err, io.EOF) || !yield(example, err) || err != nil {
				return
			}
		}
	}, nil
}

// readOnlyExamples says that the other fields are not wanted.
func (r *Reader) readOnlyExamples() {
	if r.parts != nil {
		r.parts.onlyExamples = true
	} else if columnar, ok := r.source.source.(*parquetSource); ok {
		columnar.readOnly(r.columns)
	}
}

// RequireTags fails unless it is clear which column has the tags.
func (r *Reader) RequireTags() error {
	if err := r.labelsError(); err != nil {
		return err
	}
	if !r.columns.has(Tags) {
		return fmt.Errorf("%s: %w", r.name, r.columns.missing(Tags))
	}
	return nil
}

// RowsWithoutTags counts the rows that Examples has left out so far.
func (r *Reader) RowsWithoutTags() int { return r.unlabelled }

// NextExample returns the next row whether it is labelled or not, or io.EOF after the last.
func (r *Reader) NextExample() (example model.Example, labelled bool, err error) {
	if err := r.labelsError(); err != nil {
		return example, false, err
	}
	row, err := r.Next()
	if err != nil {
		return example, false, err
	}
	example = model.Example{Place: row.Place}
	if len(example.Place.Name)+len(example.Place.Hours) > maxExampleBytes {
		return example, false, r.rowError(fmt.Errorf("the name and hours are over the limit of %d KiB", maxExampleBytes>>10))
	}
	if rowBytes(row.Fields) > longRowBytes {
		example.Place = example.Place.Clone()
	}
	example.Tags, err = r.Tags()
	if err == nil {
		example.Unlabelled, err = r.list(Unlabelled, &r.groupLists)
	}
	if err == nil {
		example.Rejected, err = r.list(Rejected, &r.verdictLists)
	}
	if err == nil {
		example.Undecided, err = r.list(Undecided, &r.verdictLists)
	}
	return example, example.Tags != nil, err
}

// Tags returns the tags of the last row, which must not be changed. They are nil if it has not been labelled.
func (r *Reader) Tags() ([]string, error) {
	if r.parts != nil {
		return r.parts.current.Tags()
	}
	r.notePassedOver(Tags)
	return r.list(Tags, &r.tagLists)
}

// labelsError reports a fault in the columns of labels. It is not raised on opening, since prediction does not read them.
func (r *Reader) labelsError() error {
	fields := &r.columns.fields
	if err := cmp.Or(fields[Tags].err, fields[Unlabelled].err, fields[Rejected].err, fields[Undecided].err); err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

func (r *Reader) list(c Column, cache *listCache) ([]string, error) {
	list, err := cache.parse(r.values[c])
	if err != nil {
		return nil, r.rowError(fmt.Errorf("%s %s: %w", c, excerpt(r.values[c]), err))
	}
	return list, nil
}
