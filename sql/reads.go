package sql

import (
	"slices"
	"strings"
)

// Reads lists what an expression may read of a row with the given columns. Each path is a column,
// and then any constant keys that the expression takes from it, as tags->>'name' does.
// It is not ok if a quote, comment or bracket is unmatched.
func (d Dialect) Reads(expression string, columns []string) (paths [][]string, ok bool) {
	list := d.lex(expression)
	for i, t := range list {
		if !slices.Contains(columns, t.name()) || list.at(i+1).is("(", ".") || list.at(i-1).is(":") && list.at(i-2).is(":") {
			continue
		}
		path := append([]string{t.name()}, list.from(i+1).leadingKeys()...)
		if !slices.ContainsFunc(paths, func(other []string) bool { return slices.Equal(other, path) }) {
			paths = append(paths, path)
		}
	}
	return paths, len(list) > 0
}

// leadingKeys reads a chain of -> 'key', ->> 'key', ['key'], #> '{a,b}' and #>> '{a,b}'.
func (list tokens) leadingKeys() (keys []string) {
	for {
		at := 1
		for list.at(at).is(">") {
			at++
		}
		key, isPlain := list.at(at).plainString()
		switch first := list.at(0); {
		case !isPlain:
			return keys
		case first.is("[") && first.span == 2:
			keys, at = append(keys, key), at+1
		case first.is("-") && at > 1:
			keys = append(keys, key)
		case first.is("#") && at > 1 && !strings.ContainsAny(key, `" `):
			keys = append(keys, strings.Split(strings.Trim(key, "{}"), ",")...)
		default:
			return keys
		}
		list = list.from(at + 1)
	}
}

// plainString gives the value of a string that has no escapes.
func (t token) plainString() (value string, ok bool) {
	if t.kind != kindString || t.text[0] != '\'' {
		return "", false
	}
	value = t.text[1 : len(t.text)-1]
	return value, !strings.ContainsAny(value, `'\`)
}
