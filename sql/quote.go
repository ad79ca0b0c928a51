package sql

import "strings"

var literalEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// QuoteLiteral writes text as a literal that means the same whatever
// standard_conforming_strings says.
func QuoteLiteral(text string) string {
	return "E'" + literalEscaper.Replace(text) + "'"
}

// quoteName writes the name of an object as a value to look it up by.
func quoteName(name string) string { return QuoteLiteral(name) + "::pg_catalog.name" }

func quoteIdentifier(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
