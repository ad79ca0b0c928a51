package sql

import (
	"slices"
	"strings"
)

// tokens is a run of tokens from one text.
type tokens []token

func (t token) end() int { return t.start + len(t.text) }

// is reports whether the token is one of the given keywords or symbols.
func (t token) is(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return len(text) == len(t.text) && strings.EqualFold(text, t.text)
	})
}

// name is the identifier that the token spells, or "".
func (t token) name() string {
	switch t.kind {
	case kindWord:
		return strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' {
				return r | 0x20
			}
			return r
		}, t.text)
	case kindQuoted:
		return strings.ReplaceAll(t.text[1:len(t.text)-1], `""`, `"`)
	default:
		return ""
	}
}

// at is list[i], or the zero token beyond either end.
func (list tokens) at(i int) token {
	if i < 0 || i >= len(list) {
		return token{}
	}
	return list[i]
}

// from is list[i:], or nothing beyond the end.
func (list tokens) from(i int) tokens { return list[min(i, len(list)):] }

// inside is what the bracket at i encloses.
func (list tokens) inside(i int) tokens { return list[i+1 : i+list[i].span] }

// text is the part of source that the list covers, inner comments included.
func (list tokens) text(source string) string {
	if len(list) == 0 {
		return ""
	}
	return source[list[0].start:list[len(list)-1].end()]
}

// spell writes the list without its comments.
func (list tokens) spell() string {
	var text strings.Builder
	for i, t := range list {
		if i > 0 && t.start > list[i-1].end() {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// find gives the index of the first of the keywords or symbols outside all brackets,
// or len(list). A word used as a label or a field name is not a keyword.
func (list tokens) find(texts ...string) int {
	for i := 0; i < len(list); i += list[i].span + 1 {
		if list[i].is(texts...) && !list[i].label {
			return i
		}
	}
	return len(list)
}

// has reports whether find succeeds.
func (list tokens) has(texts ...string) bool { return list.find(texts...) < len(list) }

// hasAnywhere is like has, but looks inside brackets too.
func (list tokens) hasAnywhere(texts ...string) bool {
	return slices.ContainsFunc(list, func(t token) bool { return t.is(texts...) })
}

// split cuts the list at each separator outside all brackets, and drops empty parts.
func (list tokens) split(separator string) []tokens {
	var parts []tokens
	for len(list) > 0 {
		end := list.find(separator)
		if end > 0 {
			parts = append(parts, list[:end])
		}
		list = list.from(end + 1)
	}
	return parts
}

// unwrapped strips the brackets that enclose the whole list.
func (list tokens) unwrapped() tokens {
	for len(list) > 1 && list[0].span == len(list)-1 {
		list = list.inside(0)
	}
	return list
}
