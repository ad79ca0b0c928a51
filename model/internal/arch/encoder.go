package arch

import (
	"slices"

	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Encoder turns features into rows of the name and context tables. The latter
// has the rows of contexts, then of countries, then of words in cultures, then of own
// cultures, then of known tags.
type Encoder struct {
	Names, Contexts, Cultures Dictionary
	// Countries are those that the model knows, in order. They are not hashed, so no other key can collide with
	// their rows.
	Countries []geo.Country
	// Own counts the cultures of the user's own.
	Own int
	// Known counts the tags and groups that can be given as known. It is 0 in older models.
	Known int
}

func (e *Encoder) firstCultureRow() int { return e.Contexts.Rows() + len(e.Countries) }

// ContextRows returns the number of rows in the context table.
func (e *Encoder) ContextRows() int { return e.firstKnownRow() + e.Known }

func (e *Encoder) firstOwnRow() int { return e.firstCultureRow() + e.Cultures.Rows() }

func (e *Encoder) firstKnownRow() int { return e.firstOwnRow() + e.Own }

// KnownRow returns the row of a known tag or group.
func (e *Encoder) KnownRow(number int32) int32 { return int32(e.firstKnownRow()) + number }

// AppendContextRows adds a place's rows of that table.
func (e *Encoder) AppendContextRows(rows []int32, features *vectorize.Features) []int32 {
	rows = e.Contexts.AppendRows(rows, features.Context)
	i, known := slices.BinarySearch(e.Countries, features.Country)
	if known {
		rows = e.appendCultureRows(append(rows, int32(e.Contexts.Rows()+i)), features.Culture)
	}
	return e.AppendOwnRows(rows, features)
}

// AppendOwnRows adds those of a place's context rows that come from its own culture.
func (e *Encoder) AppendOwnRows(rows []int32, features *vectorize.Features) []int32 {
	if features.Own == 0 || features.Own > e.Own {
		return rows
	}
	return e.appendCultureRows(append(rows, int32(e.firstOwnRow()+features.Own-1)), features.OwnWords)
}

func (e *Encoder) appendCultureRows(rows []int32, keys []uint32) []int32 {
	from := len(rows)
	rows = e.Cultures.AppendRows(rows, keys)
	for k := from; k < len(rows); k++ {
		rows[k] += int32(e.firstCultureRow())
	}
	return rows
}

// CultureRowsStart finds the culture rows, which end a place's context rows.
func (e *Encoder) CultureRowsStart(rows []int32) int {
	start := len(rows)
	for start > 0 && int(rows[start-1]) >= e.firstCultureRow() {
		start--
	}
	return start
}
