package table

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pgtags/pgtags/internal/table/jsonvalue"
)

var errNotFlat = errors.New("the list must be flat, with quotes around any item that has brackets, quotes or backslashes")

// arrayBounds is how Postgres begins an array that does not start at 1, as in [0:1]={a,b}.
var arrayBounds = regexp.MustCompile(`^(\[-?\d+:-?\d+\])+=\{`)

const (
	maxListBytes = 64 << 10
	maxListItems = 2000
)

var (
	// hstoreStart also matches an array of them.
	hstoreStart = regexp.MustCompile(`^(\{"\\)?"[^"]*"\s*=>`)
	objectStart = regexp.MustCompile(`^\{\s*("[^"]*"|'[^']*')\s*:`)

	// quotedList is a tuple of Python, a vector of R, or quoted items without brackets.
	quotedList = regexp.MustCompile(`^(c?\(["'].*["'],?\)|"[^"]*"(\s*,\s*"[^"]*")*)$`)

	errKeysAndValues = errors.New("these are keys and values, as in an hstore or a JSON object, not a list of tags: " +
		"select the values that are tags, as in ARRAY[tags -> 'amenity']")
)

// listCache spares most rows the parsing, since a table repeats few sets of tags.
// Its lists are shared and must not be changed.
type listCache struct {
	// leaves is for Foursquare's labels, which are paths such as "Retail > Bookstore".
	leaves bool
	lists  map[string][]string
}

func (c *listCache) parse(text string) ([]string, error) {
	const maxEntries, maxKeyBytes = 1 << 14, 256
	text = strings.TrimSpace(text)
	if text == "" || text == "NULL" || text == "null" || text == "NaN" || text == "nan" {
		return nil, nil
	}
	if len(text) > maxListBytes {
		return nil, fmt.Errorf("the list is over the limit of %d KiB", maxListBytes>>10)
	}
	if list, ok := c.lists[text]; ok {
		return list, nil
	}
	if c.lists == nil {
		c.lists = map[string][]string{}
	}
	text = strings.Clone(text) // or the cache would hold on to the text around it
	list, err := c.parseAnew(text)
	if err == nil && len(c.lists) < maxEntries && len(text) <= maxKeyBytes {
		c.lists[text] = list
	}
	return list, err
}

// parseAnew trims the items of a list, and drops blank, null and repeated ones.
func (c *listCache) parseAnew(text string) ([]string, error) {
	items, err := c.split(text)
	if err != nil {
		return nil, err
	}
	if len(items) > maxListItems {
		return nil, fmt.Errorf("the list is over the limit of %d items", maxListItems)
	}
	list, seen := items[:0], make(map[string]bool)
	for _, item := range items {
		if c.leaves {
			item = item[strings.LastIndexByte(item, '>')+1:]
		}
		item = strings.TrimSpace(item)
		if item != "" && !seen[item] {
			list, seen[item] = append(list, item), true
		}
	}
	return list, nil
}

// split reads a Postgres array, JSON, a list as Python or R prints it, or a delimited list.
func (c *listCache) split(text string) ([]string, error) {
	switch {
	case text[0] == '[' && jsonvalue.Valid(text):
		return appendJSONItems([]string{}, gjson.Parse(text))
	case text[0] == '[' && arrayBounds.MatchString(text):
		_, items, _ := strings.Cut(text, "{")
		return splitBracketed(items, '}', `"`)
	case text[0] == '[':
		return splitBracketed(text[1:], ']', `"'`)
	case text[0] == '{' && jsonvalue.Valid(text) && gjson.Get(text, "primary").Exists():
		return splitOvertureCategories(gjson.Parse(text))
	case hstoreStart.MatchString(text) || objectStart.MatchString(text):
		return nil, errKeysAndValues
	case strings.HasPrefix(text, "{'") && strings.HasSuffix(text, "'}"):
		return splitBracketed(text[1:], '}', `"'`)
	case text[0] == '{':
		return splitBracketed(text[1:], '}', `"`)
	case quotedList.MatchString(text):
		items := strings.TrimSuffix(strings.TrimLeft(text, "c("), ")")
		return splitBracketed(items+"]", ']', `"'`)
	case strings.Contains(text, "|"):
		return strings.Split(text, "|"), nil
	case strings.Contains(text, ";") || c.leaves: // Foursquare's labels have commas of their own
		return strings.Split(text, ";"), nil
	}
	return strings.Split(text, ","), nil
}

// splitOvertureCategories gives nil for a place that has none.
func splitOvertureCategories(categories gjson.Result) (items []string, err error) {
	for _, key := range []string{"primary", "alternate", "alternates"} {
		if items, err = appendJSONItems(items, categories.Get(key)); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// appendJSONItems takes a list or a lone item. The APIs of Foursquare and Yelp give objects for items.
func appendJSONItems(items []string, list gjson.Result) ([]string, error) {
	for _, item := range list.Array() {
		if item.IsObject() {
			item = item.Get("[name,title,label].0")
			if !item.Exists() {
				return nil, errors.New("the list must be flat, or its objects must have a name, title or label")
			}
		}
		if item.Type == gjson.JSON {
			return nil, errNotFlat
		}
		items = append(items, item.String())
	}
	return items, nil
}

// splitBracketed reads the items that follow an opening bracket.
func splitBracketed(text string, closer byte, quotes string) ([]string, error) {
	text, closed := strings.CutSuffix(text, string(closer))
	if !closed {
		return nil, fmt.Errorf("the list does not end with %c", closer)
	}
	items := []string{}
	for more := true; more; {
		var item string
		text = strings.TrimSpace(text)
		if text != "" && strings.Contains(quotes, text[:1]) {
			item, text, closed = cutQuoted(text)
			if !closed {
				return nil, errors.New("a quote is not closed")
			}
			var stray string
			stray, text, more = strings.Cut(text, ",")
			if strings.TrimSpace(stray) != "" {
				return nil, errors.New("a comma must follow each quoted item")
			}
		} else {
			item, text, more = strings.Cut(text, ",")
			if strings.ContainsAny(item, `{}"\`) || closer == ']' && strings.ContainsAny(item, "[]") {
				return nil, errNotFlat
			}
			item = strings.TrimSpace(item)
			if strings.EqualFold(item, "null") || item == "None" && strings.Contains(quotes, "'") {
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
