package sql

import "strings"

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
