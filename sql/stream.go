package sql

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxIdentifierBytes is the length at which Postgres cuts an identifier.
const maxIdentifierBytes = 63

// The tokens of a statement can take forty times its size. So long statements take turns,
// and memory grows with the number of cores and not with the number of clients.
const longStatementBytes = 16 << 10

var longStatements = make(chan struct{}, runtime.GOMAXPROCS(0))

// A Stream is a SELECT in which calls that are whole output columns, seen by no other
// clause, pack their arguments for the proxy to answer as the rows flow by.
//
// Each call f(args) becomes
//
//	CASE WHEN (SELECT pgtags.cannot_stream(...)) THEN f(args) ELSE pgtags.stream_f((SELECT marker), args) END
//
// The original call stays, and comes first, so that Postgres resolves it, checks EXECUTE
// and words its errors as it would have. All the rest is inserted text.
type Stream struct {
	Text string

	// Probe is a SELECT that gives "t" where Text means the same as the original: the
	// schema is installed, and the names resolve to its functions alone.
	Probe string

	insertions []insertion
}

// An insertion is counted in characters of the original text.
type insertion struct{ at, length int }

// A Receiver is the proxy's end of a stream. Its texts are of letters and digits.
type Receiver struct {
	// Marker will lead each packed value. It starts with v and the protocol's version.
	Marker string
	// Announced is the version of the row in pgtags.active that the proxy knows. Generation changes if it forgets that.
	Generation string
	Announced  uint32
}

// PlanStream rewrites a UTF-8 statement. It returns nil if no call can be streamed.
func (d Dialect) PlanStream(text string, to Receiver) *Stream {
	if len(text) > longStatementBytes {
		longStatements <- struct{}{}
		defer func() { <-longStatements }()
	}
	statements := d.lex(text).split(";")
	if len(statements) != 1 {
		return nil
	}
	columns, order := outermostSelect(statements[0])
	sortedBy := map[string]bool{}
	for _, t := range order {
		sortedBy[t.name()] = true
	}

	stream := &Stream{}
	var rewritten strings.Builder
	var conditions []string
	copied, characters := 0, 0
	insert := func(at int, addition string) {
		characters += utf8.RuneCountInString(text[copied:at])
		stream.insertions = append(stream.insertions, insertion{characters, utf8.RuneCountInString(addition)})
		rewritten.WriteString(text[copied:at])
		rewritten.WriteString(addition)
		copied = at
	}
	for _, column := range columns.split(",") {
		c, label, ok := streamable(column)
		if !ok || sortedBy[label] {
			continue
		}
		written := string(c.function)
		if c.qualified {
			written = "public." + written
		}
		twin := fmt.Sprintf(" ELSE pgtags.stream_%s((SELECT pgtags.stream_marker('%s')), %s) END ", c.function, to.Marker, c.arguments.text(text))
		if len(column) == len(c.whole) {
			twin += "AS " + label + " "
		}
		insert(column[0].start, fmt.Sprintf(" CASE WHEN (SELECT pgtags.cannot_stream('%s', '%s', 'public.%s', '%s', '%d')) THEN ",
			to.Marker, written, c.function, to.Generation, to.Announced))
		insert(c.whole[len(c.whole)-1].end(), twin)
		if condition := resolvesToUs(written, c.function); !slices.Contains(conditions, condition) {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) == 0 {
		return nil
	}
	stream.Text = rewritten.String() + text[copied:]
	stream.Probe = "SELECT CASE WHEN " + mayUse("pgtags") + " AND " + mayUse("public") + " THEN " + strings.Join(conditions, " AND ") + " END"
	return stream
}

// Position maps a 1-based character position in Text to the original statement.
func (s *Stream) Position(position int) int {
	for _, inserted := range s.insertions {
		if position <= inserted.at {
			break
		}
		position = max(position-inserted.length, inserted.at+1)
	}
	return position
}

// outermostSelect gives the select list and ORDER BY of a SELECT that writes nothing and
// compares no output column, unless by a name in that ORDER BY. Otherwise it gives nothing.
func outermostSelect(statement tokens) (columns, order tokens) {
	if !statement[0].is("select", "with") ||
		statement.hasAnywhere("insert", "update", "delete", "merge", "into") ||
		statement.has("union", "intersect", "except", "group", "having") ||
		hasUnicodeIdentifier(statement) {
		return nil, nil
	}
	body := statement.from(statement.find("select") + 1)
	columns = body[:body.find("from", "where", "window", "order", "limit", "offset", "fetch", "for")]
	order = body.from(body.find("order"))
	order = order[:order.find("limit", "offset", "fetch")]
	if columns.has("distinct") || len(columns.split(",")) > maxColumns || slices.ContainsFunc(order, func(t token) bool { return t.kind == kindNumber }) {
		return nil, nil
	}
	return columns, order
}

// hasUnicodeIdentifier finds U&"...", whose escapes could hide a column's label.
func hasUnicodeIdentifier(list tokens) bool {
	for i, t := range list {
		if t.kind == kindQuoted && list.at(i-1).is("&") && list.at(i-2).is("u") {
			return true
		}
	}
	return false
}

// streamable reports whether an output column is one call and nothing else but a label.
func streamable(column tokens) (c call, label string, ok bool) {
	c, ok = column.callAt(0)
	if !ok || signatures[c.function].form != FormTags || !repeatable(c.arguments) || c.namesModel() {
		return c, "", false
	}
	switch rest := column[len(c.whole):]; {
	case len(rest) == 0:
		label = string(c.function)
	case len(rest) == 1 && !rest[0].is("isnull", "notnull"):
		label = rest[0].name()
	case len(rest) == 2 && rest[0].is("as"):
		label = rest[1].name()
	}
	return c, label, label != "" && len(label) < maxIdentifierBytes
}

// namesModel is true of a call that would not stream anyway, and should not wait for the active model.
func (c call) namesModel() bool {
	position := slices.Index(signatures[c.function].parameters, "model")
	for i, argument := range c.arguments.split(",") {
		isModel, value := i == position, argument
		if arrow := argument.at(1).text + argument.at(2).text; arrow == "=>" || arrow == ":=" {
			isModel, value = argument[0].name() == "model", argument[3:]
		}
		if isModel && !value.at(0).is("null") {
			return true
		}
	}
	return false
}

// scalarWords may precede a bracket in streamed arguments.
var scalarWords = []string{
	"and", "or", "not", "in", "when", "then", "else", "cast", "coalesce", "nullif", "greatest", "least",
	"lower", "upper", "trim", "btrim", "concat", "concat_ws", "left", "replace", "substr", "substring",
	"round", "abs", "numeric", "varchar", "st_x", "st_y", "st_centroid", "st_point", "st_makepoint", "st_setsrid",
}

// repeatable reports whether arguments may be written again after another, inside a CASE.
// That rules out set-returning functions, and it knows only some functions not to be.
func repeatable(arguments tokens) bool {
	if len(arguments) == 0 || arguments[0].is("all", "distinct", "*") {
		return false
	}
	for i, t := range arguments {
		isPosition := t.is("lat", "lon") && arguments.at(i-1).is(".") && arguments.at(i-2).is("pgtags")
		if t.name() != "" && arguments.at(i+1).is("(") && !t.is(scalarWords...) && !isPosition {
			return false
		}
	}
	return true
}

func mayUse(schema string) string {
	return fmt.Sprintf("pg_catalog.has_schema_privilege(pg_catalog.to_regnamespace('%s'), 'usage')", schema)
}

// resolvesToUs names the schema's objects only in strings, so that it fails nowhere.
func resolvesToUs(written string, function Function) string {
	return fmt.Sprintf("pg_catalog.to_regproc('pgtags.stream_marker') IS NOT NULL"+
		" AND pg_catalog.oideq(pg_catalog.to_regproc('%[1]s'), pg_catalog.to_regproc('public.%[2]s'))"+
		" AND pg_catalog.has_function_privilege(pg_catalog.to_regproc('public.%[3]s'), 'execute')", written, function, strings.TrimSuffix(string(function), "_at"))
}
