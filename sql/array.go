package sql

import (
	"iter"
	"strings"
)

// AppendTextArray appends elements as Postgres prints a one-dimensional text[].
func AppendTextArray(dst []byte, elements []string) []byte {
	dst = append(dst, '{')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendArrayElement(dst, element)
	}
	return append(dst, '}')
}

// AppendArrayElement appends one element of an array literal, quoted if it must be.
func AppendArrayElement(dst []byte, element string) []byte {
	if element != "" && !strings.EqualFold(element, "null") && !strings.ContainsAny(element, "\"\\{}, \t\n\r\v\f") {
		return append(dst, element...)
	}
	dst = append(dst, '"')
	for i := range len(element) {
		if element[i] == '"' || element[i] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, element[i])
	}
	return append(dst, '"')
}

// AppendArrayElements appends those of [ArrayElements] that are not NULL.
func AppendArrayElements(dst []string, literal string) []string {
	for element, present := range ArrayElements(literal) {
		if present {
			dst = append(dst, element)
		}
	}
	return dst
}

// ArrayElements reads a text array as Postgres prints it, in any number of dimensions.
// A NULL comes with false. Elements without escapes share the literal's memory.
func ArrayElements(literal string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		_, rest, _ := strings.Cut(literal, "{") // bounds may come first
		for rest = strings.TrimLeft(rest, "{},"); rest != ""; rest = strings.TrimLeft(rest, "{},") {
			element, quoted := rest, rest[0] == '"'
			if quoted {
				element, rest = cutQuoted(rest[1:])
			} else {
				if end := strings.IndexAny(rest, ",}"); end >= 0 {
					element = rest[:end]
				}
				rest = rest[len(element):]
			}
			if !yield(element, quoted || element != "NULL") {
				return
			}
		}
	}
}

// cutQuoted reads up to the closing quote.
func cutQuoted(text string) (element, rest string) {
	var unescaped []byte
	for {
		at := strings.IndexAny(text, `"\`)
		switch {
		case at < 0 || text[at] == '\\' && at+1 == len(text):
			return string(unescaped) + text, ""
		case text[at] == '"':
			return string(unescaped) + text[:at], text[at+1:]
		}
		unescaped, text = append(append(unescaped, text[:at]...), text[at+1]), text[at+2:]
	}
}
