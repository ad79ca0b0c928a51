package sql

import (
	"bytes"
	"cmp"
	"strings"
)

// An Output says how a statement's values are written. It is a letter, which each streamed value has after its marker.
type Output byte

// COPY has a letter for each format and delimiter: outputText or outputCSV, plus the delimiter's index in CopyDelimiters.
const (
	OutputRows Output = 'r'
	outputText Output = 'A'
	outputCSV         = outputText + Output(len(CopyDelimiters))
)

// CopyDelimiters are those with which a COPY can stream.
const CopyDelimiters = "\t,;|"

var delimiterLiterals = map[string]byte{"'\t'": '\t', `E'\t'`: '\t', `e'\t'`: '\t', "','": ',', "';'": ';', "'|'": '|'}

// copiedQuery gives the query of a COPY TO STDOUT, in text or CSV, whose only other options
// are a header and a usual delimiter. Otherwise it gives nothing.
func copiedQuery(statement tokens) (tokens, Output) {
	if !statement.at(1).is("(") {
		return nil, 0
	}
	query := statement.inside(1)
	rest := statement.from(len(query) + 3)
	if !rest.at(0).is("to") || !rest.at(1).is("stdout") {
		return nil, 0
	}
	format, usual, delimiter := outputText, byte('\t'), byte(0)
	// Postgres refuses these tokens in any order that would mean something else.
	for _, t := range rest[2:] {
		switch {
		case t.is("csv", "'csv'"):
			format, usual = outputCSV, ','
		case delimiterLiterals[t.text] != 0:
			delimiter = delimiterLiterals[t.text]
		case !t.is("with", "(", ")", ",", "format", "text", "'text'", "delimiter", "as", "header", "true", "false", "on", "off"):
			return nil, 0
		}
	}
	return query, format + Output(strings.IndexByte(CopyDelimiters, cmp.Or(delimiter, usual)))
}

// AppendField writes a value as COPY does. NULL is nil.
func (o Output) AppendField(dst, value []byte) []byte {
	delimiter := CopyDelimiters[int(o-outputText)%len(CopyDelimiters)]
	if o >= outputCSV {
		return appendCSVField(dst, value, delimiter)
	}
	if value == nil {
		return append(dst, `\N`...)
	}
	const controls, letters = "\b\t\n\v\f\r", "btnvfr"
	for _, c := range value {
		switch {
		case controls[0] <= c && c <= controls[len(controls)-1]:
			dst = append(dst, '\\', letters[c-controls[0]])
		case c == '\\' || c == delimiter:
			dst = append(dst, '\\', c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func appendCSVField(dst, value []byte, delimiter byte) []byte {
	// Alone on a line, \. would end the data.
	plain := len(value) > 0 && string(value) != `\.` && bytes.IndexByte(value, delimiter) < 0 && !bytes.ContainsAny(value, "\"\r\n")
	if plain || value == nil {
		return append(dst, value...)
	}
	dst = append(dst, '"')
	for _, c := range value {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
