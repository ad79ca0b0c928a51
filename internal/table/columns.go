package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

type column int

const (
	nameColumn column = iota
	hoursColumn
	latColumn
	lonColumn
	cultureColumn
	tagsColumn
	unlabelledColumn
	sourceColumn
	columnCount
)

// spellings has each column's own name, then its synonyms, as headerKeys gives them.
// "country" is not a culture: a culture replaces the position's features.
var spellings = [columnCount][]string{
	nameColumn:       {"name", "placename", "businessname", "venuename", "poiname", "storename", "title"},
	hoursColumn:      {"hours", "openinghours", "openhours", "openingtimes", "businesshours", "operatinghours", "hoursofoperation"},
	latColumn:        {"lat", "latitude"},
	lonColumn:        {"lon", "longitude", "lng", "long"},
	cultureColumn:    {"culture"},
	tagsColumn:       {"tags", "tag", "categories", "category", "labels", "label"},
	unlabelledColumn: {"unlabelled", "unlabeled"},
	sourceColumn:     {"source"},
}

func (c column) String() string { return spellings[c][0] }

// columns has the index of each column among a row's fields.
type columns [columnCount]int

const absent = -1

// value returns a column's text. Postgres writes NULL as \N in tab-separated files.
func (cs *columns) value(c column, fields []string) string {
	if cs[c] == absent || fields[cs[c]] == `\N` {
		return ""
	}
	return fields[cs[c]]
}

func findColumns(header []string) (columns, error) {
	var found columns
	keys := headerKeys(header)
	for c := range columnCount {
		matches := matchKeys(keys, spellings[c][:1])
		if len(matches) == 0 {
			matches = matchKeys(keys, spellings[c])
		}
		switch len(matches) {
		case 0:
			found[c] = absent
		case 1:
			found[c] = matches[0]
		default:
			return found, fmt.Errorf("columns %d (%s) and %d (%s) could both be %s: call only one of them %q",
				matches[0]+1, excerpt(header[matches[0]]), matches[1]+1, excerpt(header[matches[1]]), c, c.String())
		}
	}
	switch {
	case found[nameColumn] == absent:
		return found, missingColumnError(nameColumn, header)
	case found[latColumn] == absent && found[lonColumn] != absent:
		return found, missingColumnError(latColumn, header)
	case found[lonColumn] == absent && found[latColumn] != absent:
		return found, missingColumnError(lonColumn, header)
	}
	return found, nil
}

// countKnown says how many of our columns a row names, if it is a header.
func countKnown(header []string) int {
	count, keys := 0, headerKeys(header)
	for _, wanted := range spellings {
		count += min(len(matchKeys(keys, wanted)), 1)
	}
	return count
}

func matchKeys(keys, wanted []string) []int {
	var matches []int
	for i, key := range keys {
		if slices.Contains(wanted, key) {
			matches = append(matches, i)
		}
	}
	return matches
}

// headerKeys makes "Opening Hours" and "opening_hours" the same.
func headerKeys(header []string) []string {
	const longestName = 64
	fold := func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}
	keys := make([]string, len(header))
	for i, name := range header {
		if name = strings.TrimSpace(name); len(name) <= longestName {
			keys[i] = strings.Map(fold, name)
		}
	}
	return keys
}

func missingColumnError(c column, header []string) error {
	return fmt.Errorf("there is no column %q among %s", c.String(), excerpt(strings.Join(header, ", ")))
}
