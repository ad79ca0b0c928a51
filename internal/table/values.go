package table

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

func isMissingNumber(text string) bool {
	return text == "" || text[0]|0x20 == 'n' &&
		(strings.EqualFold(text, "null") || strings.EqualFold(text, "na") || strings.EqualFold(text, "n/a"))
}

// No coordinate reaches a thousand, so a comma in one can only be a decimal comma.
var plainNumber = strings.NewReplacer(",", ".", "−", "-")

func parseDegrees(text string) (float64, bool) {
	degrees, err := strconv.ParseFloat(text, 64)
	if err != nil {
		degrees, err = strconv.ParseFloat(plainNumber.Replace(text), 64)
	}
	return degrees, err == nil
}

// listCache spares most rows the parsing, since a table repeats few sets of tags.
// Its lists are shared and must not be changed.
type listCache map[string][]string

func (c listCache) parse(text string) ([]string, error) {
	const maxEntries, maxKeyBytes = 1 << 14, 256
	if list, ok := c[text]; ok {
		return list, nil
	}
	text = strings.Clone(text) // or the cache would hold on to the text around it
	list, err := parseList(text)
	if err == nil && len(c) < maxEntries && len(text) <= maxKeyBytes {
		c[text] = list
	}
	return list, err
}

// parseList reads a Postgres array, a JSON or Python list, or a delimited list.
// It trims the items, and drops blank, null and repeated ones.
func parseList(text string) ([]string, error) {
	items, err := splitList(strings.TrimSpace(text))
	if err != nil {
		return nil, err
	}
	list, seen := items[:0], make(map[string]bool)
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" && !seen[item] {
			list, seen[item] = append(list, item), true
		}
	}
	return list, nil
}

func splitList(text string) ([]string, error) {
	switch {
	case strings.HasPrefix(text, "{"):
		return splitBracketed(text[1:], '}', `"`)
	case strings.HasPrefix(text, "["):
		var items []string
		if err := json.Unmarshal([]byte(text), &items); err == nil {
			return items, nil
		}
		return splitBracketed(text[1:], ']', `"'`)
	case strings.Contains(text, "|"):
		return strings.Split(text, "|"), nil
	case strings.Contains(text, ";"):
		return strings.Split(text, ";"), nil
	}
	return strings.Split(text, ","), nil
}

// splitBracketed reads the items that follow an opening bracket.
func splitBracketed(text string, closer byte, quotes string) ([]string, error) {
	text, closed := strings.CutSuffix(text, string(closer))
	if !closed {
		return nil, fmt.Errorf("the list does not end with %c", closer)
	}
	var items []string
	for more := true; more; {
		var item string
		text = strings.TrimSpace(text)
		if text != "" && strings.Contains(quotes, text[:1]) {
			if item, text, closed = cutQuoted(text); !closed {
				return nil, errors.New("a quote is not closed")
			}
			var stray string
			if stray, text, more = strings.Cut(text, ","); strings.TrimSpace(stray) != "" {
				return nil, errors.New("a comma must follow each quoted item")
			}
		} else {
			item, text, more = strings.Cut(text, ",")
			if strings.ContainsAny(item, `{}"\`) || closer == ']' && strings.ContainsAny(item, "[]") {
				return nil, errors.New("the list must be flat, with quotes around any item that has brackets, quotes or backslashes")
			}
			if strings.EqualFold(strings.TrimSpace(item), "null") {
				continue
			}
		}
		items = append(items, item)
	}
	return items, nil
}

// cutQuoted reads the quoted item at the start of text, in which a backslash escapes the next byte.
func cutQuoted(text string) (item, rest string, closed bool) {
	var unescaped []byte
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] {
			return string(unescaped), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	return "", "", false
}
