package sql

import "strings"

var literalEscaper = strings.NewReplacer(`'`, `''`, `\`, `\\`)

// QuoteLiteral writes text as a literal that means the same whatever
// standard_conforming_strings says.
func QuoteLiteral(text string) string {
	return "E'" + literalEscaper.Replace(text) + "'"
}

func quoteIdentifier(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
