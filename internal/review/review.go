// Package review is the retrospective evaluation of Lagos, Ait-Mokhtar and Calapodescu. Stored tags are
// incomplete, so they cannot tell which of the tags that completion would add are right. A person judges a sample
// of those "errors", and the share that proves right is projected onto all of them.
//
// [Draw] makes a [Sheet], which is saved as CSV and read back by [Read].
// Verdicts are typed into that file or given to [Sheet.Ask], and
// [Sheet.Project] does the arithmetic. [DrawProposed] samples what a table's jobs have
// proposed instead, and [ReadVerdicts] gives the verdicts to apply to the table.
package review

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Sheet has one row for each disputed tag of each sampled place.
type Sheet struct {
	header  []string
	columns map[string]int
	rows    []*row // in the order of the file

	titles, footer [][]string // the user's own lines around the table
}

// The columns of a sheet.
const (
	nameColumn      = "name"
	predictedColumn = "predicted"
	verdictColumn   = "verdict"
	storedColumn    = "stored"
	countryColumn   = "country"
	hoursColumn     = "hours"
	mapColumn       = "map"
	scoreColumn     = "score"
	idColumn        = "id" // the row's key in its table
	keyColumn       = "key"
)

var allColumns = []string{nameColumn, predictedColumn, verdictColumn, storedColumn, countryColumn, hoursColumn, mapColumn, scoreColumn, idColumn, keyColumn}

type row struct {
	key     key
	verdict verdict
	cells   []string // all of them, so that saving keeps columns that the person added
}

// cell is blank if the column has been deleted.
func (s *Sheet) cell(r *row, column string) string {
	if i, ok := s.columns[column]; ok {
		return r.cells[i]
	}
	return ""
}

// places groups the rows, in the random order in which they were drawn.
func (s *Sheet) places() [][]*row {
	rows := slices.SortedFunc(slices.Values(s.rows), func(a, b *row) int {
		return cmp.Or(a.key.place-b.key.place, a.key.tag-b.key.tag)
	})
	var places [][]*row
	for i, r := range rows {
		if i == 0 || r.key.place != rows[i-1].key.place {
			places = append(places, nil)
		}
		places[len(places)-1] = append(places[len(places)-1], r)
	}
	return places
}

// A key holds every number that the arithmetic needs. It is one word of text,
// which no spreadsheet reformats and which stays with its row through sorting.
type key struct {
	predictions, errors int // in all the data
	place               int // from 1
	draws               int // how many of the sampled errors fell on this place
	tag, tags           int // which of the place's disputed tags, from 1, and of how many
}

const keyFormat = "p%d-e%d-n%d-w%d-t%dof%d"

func (k key) String() string {
	return fmt.Sprintf(keyFormat, k.predictions, k.errors, k.place, k.draws, k.tag, k.tags)
}

func parseKey(text string) (key, error) {
	var k key
	word := strings.ToLower(strings.TrimSpace(text))
	_, err := fmt.Sscanf(word, keyFormat, &k.predictions, &k.errors, &k.place, &k.draws, &k.tag, &k.tags)
	if err != nil || k.String() != word || min(k.place, k.draws, k.tag) < 1 ||
		!slices.IsSorted([]int{max(k.draws, k.tag), k.tags, k.errors, k.predictions}) {
		return key{}, fmt.Errorf("the key %.60q is not one that pgtags wrote: put it back, or delete the row", text)
	}
	return k, nil
}

type verdict int

const (
	unjudged verdict = iota
	right
	wrong
)

// verdictWords has each verdict as it is written, then the other ways to type it.
var verdictWords = [...][]string{
	unjudged: {"", "?", "s", "skip", "unsure"},
	right:    {"yes", "y", "right", "correct", "true", "ok", "✓", "✔"},
	wrong:    {"no", "n", "wrong", "incorrect", "false", "✗", "✘"},
}

func (v verdict) String() string { return verdictWords[v][0] }

func parseNumber(text string) (float64, error) {
	return strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
}

func parseVerdict(text string) (verdict, error) {
	word := strings.ToLower(strings.TrimSpace(text))
	for v, words := range verdictWords {
		if slices.Contains(words, word) {
			return verdict(v), nil
		}
	}
	// A spreadsheet may turn 1 into 1.0 or 1,00.
	switch number, err := parseNumber(word); {
	case err == nil && number == 1:
		return right, nil
	case err == nil && number == 0:
		return wrong, nil
	}
	return unjudged, fmt.Errorf("the verdict %.60q is neither yes nor no", text)
}
