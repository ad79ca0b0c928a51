// Package jsonvalue checks and unwraps single values of JSON. It adds a limit of depth, which
// jsontext has only at 10,000 levels, and without which gjson would overflow the stack.
package jsonvalue

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

const maxDepth = 64

// ErrTooDeep is the error for JSON that is [TooDeep].
var ErrTooDeep = fmt.Errorf("the JSON nests deeper than the limit of %d", maxDepth)

// Lenient has the options for JSON as programs write it: with repeated keys, and with halves of surrogate pairs.
var Lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// TooDeep reports whether text nests past the limit before any error in it.
func TooDeep(text string) bool {
	if strings.Count(text, "[")+strings.Count(text, "{") <= maxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBufferString(text), Lenient...)
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return false
		}
	}
	return true
}

// Valid reports whether text is one object or list, within the limit of depth.
func Valid(text string) bool {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '{' && text[0] != '[' {
		return false
	}
	return jsontext.Value(text).IsValid(Lenient...) && !TooDeep(text)
}

// Text makes a field of a valid JSON value: a string without its quotes, nothing
// for null, and anything else as JSON on one line.
func Text(value string) string {
	switch {
	case value == "" || value == "null":
		return ""
	case value[0] == '"':
		return gjson.Parse(value).Str
	case strings.Contains(value, "\n"):
		return gjson.Get(value, "@ugly").Raw
	}
	return value
}
