package channel

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// An encoding gives the forms that a value may take within longer text.
type encoding struct {
	name  string
	forms func(value []byte) []string
}

var encodings = []encoding{
	{"hex", func(value []byte) []string {
		return []string{hex.EncodeToString(value), fmt.Sprintf("%X", value)}
	}},
	{"base64", func(value []byte) (forms []string) {
		// Digits at either end also hold bits of the neighbouring bytes.
		for before := range 3 {
			text := base64.StdEncoding.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, text[(before*8+5)/6:(before+len(value))*8/6])
		}
		return forms
	}},
	{"bytea escape", func(value []byte) []string {
		// encode leaves control characters as they are, and bytea_output does not.
		return []string{escape(value, func(c byte) bool { return c == 0 || c > 127 }), escape(value, func(c byte) bool { return c < ' ' || c > '~' })}
	}},
	{"decimal bytes", func(value []byte) []string {
		// A plan's constants are printed as chars, whose sign depends on the platform.
		signed := make([]int8, len(value))
		for i, c := range value {
			signed[i] = int8(c)
		}
		return []string{strings.Trim(fmt.Sprintf("%d", value), "[]"), strings.Trim(fmt.Sprint(signed), "[]")}
	}},
	{"bits", func(value []byte) []string {
		return []string{strings.NewReplacer("[", "", " ", "", "]", "").Replace(fmt.Sprintf("%08b", value))}
	}},
}

func escape(value []byte, inOctal func(byte) bool) string {
	var text []byte
	for _, c := range value {
		switch {
		case c == '\\':
			text = append(text, c, c)
		case inOctal(c):
			text = fmt.Appendf(text, `\%03o`, c)
		default:
			text = append(text, c)
		}
	}
	return string(text)
}

// A needle is one form of a planted value.
type needle struct{ kind, encoding, text string }

func (n needle) label() string { return n.kind + ", " + n.encoding }

// keyBytes is the length of the shortest value, a float8.
const keyBytes = 8

// A search holds needles by their first bytes, so that one pass over a text finds them all.
type search map[string][]needle

// add plants a value: plain, in each encoding, and in each encoding of those.
func (s search) add(kind string, value []byte) {
	needles := []needle{{kind, "plain", string(value)}}
	for from, depth := 0, 0; depth < 2; depth++ {
		inner := needles[from:]
		from = len(needles)
		for _, n := range inner {
			for _, e := range encodings {
				for _, form := range e.forms([]byte(n.text)) {
					needles = append(needles, needle{kind, strings.TrimSuffix(e.name+" of "+n.encoding, " of plain"), form})
				}
			}
		}
	}
	for _, n := range needles {
		key := n.text[:keyBytes]
		if !slices.ContainsFunc(s[key], func(other needle) bool { return other.text == n.text }) {
			s[key] = append(s[key], n)
		}
	}
}

// addNumber plants a float8 as text, as it is sent, and as it lies in memory.
func (s search) addNumber(kind string, number float64) {
	s.add(kind, strconv.AppendFloat(nil, number, 'f', -1, 64))
	s.add(kind, binary.BigEndian.AppendUint64(nil, math.Float64bits(number)))
	s.add(kind, binary.LittleEndian.AppendUint64(nil, math.Float64bits(number)))
}

// addFile plants pieces from all over a file. They are varied, and so occur nowhere by chance.
func (s search) addFile(kind string, file []byte) (pieces int) {
	const size, wanted = 24, 24
	for at := 0; at+size <= len(file); at += size {
		piece := file[at : at+size]
		isText := !slices.ContainsFunc(piece, func(c byte) bool { return c < ' ' || c > '~' })
		if !isText && len(slices.Compact(slices.Sorted(slices.Values(piece)))) >= size/2 {
			s.add(kind, piece)
			pieces++
			at += len(file) / wanted
		}
	}
	return pieces
}

// find gives the first line with each kind and encoding, under "KIND, ENCODING".
func (s search) find(text string) map[string]string {
	found, seen := map[string]string{}, map[string]bool{}
	// A log entry goes on after a line break and a tab, which in a printed plan stand for a space.
	lines := strings.Split(strings.ReplaceAll(text, "\n\t", " "), "\n")
	for i, line := range lines {
		if seen[line] {
			continue
		}
		seen[line] = true
		for at := range len(line) - keyBytes + 1 {
			for _, n := range s[line[at:at+keyBytes]] {
				if strings.HasPrefix(line[at:], n.text) && found[n.label()] == "" {
					found[n.label()] = excerpt(lines[i:])
				}
			}
		}
	}
	return found
}

// excerpt is the start of the first line, and of the context that Postgres logged for it.
func excerpt(lines []string) string {
	text := fmt.Sprintf("%.200s", lines[0])
	for _, line := range lines[1:min(3, len(lines))] {
		prefix, context, ok := strings.Cut(line, "CONTEXT:")
		if ok && strings.HasPrefix(lines[0], prefix) {
			return fmt.Sprintf("%s\nCONTEXT:%.400s", text, context)
		}
	}
	return text
}
