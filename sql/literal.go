package sql

import (
	"slices"
	"strconv"
	"strings"
)

// A literal is a constant that a parameter could stand for.
type literal struct {
	// from and to bound its tokens, with any sign or name of a type before it.
	from, to int
	value    string
	number   bool
	null     bool
	// typeName is of the type that stands before it, or else in a cast after it.
	typeName string
	// castTo is the end of that cast, or to.
	castTo int
}

var (
	// Any other word before a string is the name of its type.
	beforeExpression = strings.Fields(`all and asymmetric between both by case default distinct else escape first for from having ilike in
		is leading like limit next not offset on or placing returning select similar symmetric then to trailing variadic when where zone
		rows range groups overlaps`)
	typesWithModifiers = strings.Fields(`bit char character dec decimal float interval nchar numeric time timestamp timestamptz timetz varchar varying
		current_time current_timestamp localtime localtimestamp`)
	// Postgres takes a call of one of these on a string, but not on a parameter, for a cast.
	castFunctions = strings.Fields("date timestamptz float8 int4 int8 text")
	intervalUnits = strings.Fields("year month day hour minute second")
)

// literals lists all but the positions in ORDER BY and the like, and the modifiers of types. NULL counts if nulls is set.
func (d Dialect) literals(list tokens, nulls bool) []literal {
	var found []literal
	// positional says, for each open bracket, whether a lone number there is a column's position.
	positional := []bool{false}
	for i := 0; i < len(list); i++ {
		t, previous, depth := list[i], list.at(i-1), len(positional)-1
		l := literal{from: i, to: i + 1}
		switch {
		case list.castAt(i):
			i = list.typeEnd(i+2) - 1
			continue
		case t.is("(") && list.modifiersAt(i):
			i += t.span
			continue
		case t.is("(", "["):
			positional = append(positional, previous.is("rollup", "cube", "sets") || previous.is("on") && list.at(i-2).is("distinct"))
			continue
		case t.is(")", "]") && depth > 0:
			positional = positional[:depth]
			continue
		case t.is("by", "select", "set", "values", "returning") && !t.label:
			positional[depth] = t.is("by")
			continue
		case t.kind == kindNumber:
			if next := list.at(i + 1); positional[depth] && previous.is("by", ",", "(") && (next.kind != kindSymbol || next.is(",", ")")) {
				continue
			}
			l.value, l.number = strings.ReplaceAll(t.text, "_", ""), true
			if previous.is("-") && list.opensOperand(i-2) {
				l.from, l.value = i-1, "-"+l.value
			}
		case t.kind == kindString && (!previous.is("(") || !list.at(i-2).is("extract")):
			l = d.stringLiteral(list, i)
		case nulls && t.is("null") && list.opensOperand(i-1):
			l.null = true
		default:
			continue
		}
		l.castTo = l.to
		if l.typeName == "" && list.castAt(l.to) {
			l.castTo = list.typeEnd(l.to + 2)
			l.typeName = list[l.to+2 : l.castTo].spell()
		}
		if len(found) == 0 || found[len(found)-1].castTo <= l.from {
			found = append(found, l)
		}
		i = l.castTo - 1
	}
	return found
}

func (list tokens) opensOperand(i int) bool { return i < 0 || list[i].is("(", "[", ",", ">", "=") }

// modifiersAt recognises the bracket of numeric(5, 2), or of CAST(x AS geometry(Point, 4326)).
func (list tokens) modifiersAt(i int) bool {
	const longest = 4
	span := list[i].span
	inCast := list.at(i-2).is("as") && list.at(i+span+1).is(")", "[")
	if span > longest || !inCast && !list.at(i-1).is(typesWithModifiers...) {
		return false
	}
	return !slices.ContainsFunc(list[i:min(i+span, len(list))], func(t token) bool { return t.kind == kindString })
}

func (list tokens) castAt(i int) bool {
	return list.at(i).is(":") && list.at(i+1).is(":") && list.at(i+2).name() != ""
}

// typeEnd gives the end of the type whose name starts at i.
func (list tokens) typeEnd(i int) int {
	for i++; ; {
		switch t := list.at(i); {
		case t.is(".") && list.at(i+1).name() != "":
			i += 2
		case t.is("precision", "varying"):
			i++
		case t.is("with", "without") && list.at(i+1).is("time") && list.at(i+2).is("zone"):
			i += 3
		case t.is("(", "["):
			i += t.span + 1
		default:
			return i
		}
	}
}

func (d Dialect) stringLiteral(list tokens, i int) literal {
	l := literal{from: i, to: i + 1, value: d.unquote(list[i].text)}
	switch previous := list.at(i - 1); {
	case previous.is("n") && previous.end() == list[i].start:
		l.from--
		return l
	case previous.is("b", "x") && previous.end() == list[i].start:
		l.from, l.value, l.typeName = i-1, previous.text+l.value, `pg_catalog."bit"`
		return l
	case previous.is("(") && list.at(i-2).is(castFunctions...) && list.at(i+1).is(")"):
		l.typeName = list[i-2].text
		return l
	case previous.is("zone") && list.at(i-3).is("with", "without"):
		l.from = max(i-4, 0)
	case previous.is("precision", "varying"):
		l.from = max(i-2, 0)
	case previous.name() == "" || previous.is(beforeExpression...):
		return l
	case list.at(i - 2).is("."):
		l.from = max(i-3, 0)
	default:
		l.from--
	}
	l.typeName = list[l.from:i].spell()
	if list[i-1].is("interval") && list.at(i+1).is(intervalUnits...) {
		l.to, l.value = i+2, l.value+" "+list[i+1].text
	}
	return l
}

// numberType is the type that Postgres gives a list of these numbers.
func numberType(numbers ...string) string {
	exceeds := func(bits int) bool {
		return slices.ContainsFunc(numbers, func(number string) bool {
			_, err := strconv.ParseInt(number, 10, bits)
			if err != nil {
				_, err = strconv.ParseInt(number, 0, bits)
			}
			return err != nil
		})
	}
	switch {
	case !exceeds(32):
		return "pg_catalog.int4"
	case !exceeds(64):
		return "pg_catalog.int8"
	}
	return "pg_catalog.numeric"
}

// unquote gives the value of a string token.
func (d Dialect) unquote(text string) string {
	if text[0] == '$' {
		delimiter := strings.IndexByte(text[1:], '$') + 2
		return text[delimiter : len(text)-delimiter]
	}
	escapes := d.BackslashEscapes || text[0] != '\''
	var value []byte
	for rest := text[strings.IndexByte(text, '\'')+1:]; len(rest) > 1; {
		length := 1
		switch {
		case rest[0] == '\\' && escapes:
			value, length = appendEscaped(value, rest)
		case strings.HasPrefix(rest, "''"):
			value, length = append(value, '\''), 2
		case rest[0] == '\'':
			length += continuationLength(rest[1:])
		default:
			value = append(value, rest[0])
		}
		rest = rest[length:]
	}
	return string(value)
}

// appendEscaped reads the escape that starts text, and also gives its length.
func appendEscaped(dst []byte, text string) ([]byte, int) {
	start, most, base := 2, map[byte]int{'x': 2, 'u': 4, 'U': 8}[text[1]], 16
	if '0' <= text[1] && text[1] <= '7' {
		start, most, base = 1, 3, 8
	}
	digits := run(text[start:min(start+most, len(text))], func(c byte) bool { return strings.IndexByte("0123456789abcdef"[:base], c|0x20) >= 0 })
	code, err := strconv.ParseInt(text[start:start+digits], base, 32)
	switch at := strings.IndexByte("bfnrt", text[1]); {
	case at >= 0:
		return append(dst, "\b\f\n\r\t"[at]), 2
	case err != nil:
		return append(dst, text[1]), 2
	case most > 3:
		return append(dst, string(rune(code))...), start + digits
	}
	return append(dst, byte(code)), start + digits
}
