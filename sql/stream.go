package sql

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"
)

// The tokens of a statement can take forty times its size. So long statements take turns,
// and memory grows with the number of cores and not with the number of clients.
const longStatementBytes = 16 << 10

var longStatements = make(chan struct{}, runtime.GOMAXPROCS(0))

// A Stream is a query in which calls that are whole output columns, seen by no other
// clause, pack their arguments for the proxy to answer as the rows flow by.
//
// Each call f(args) becomes
//
//	CASE WHEN (SELECT pgtags.cannot_stream(...)) THEN f(args)
//	     WHEN pgtags.is_usual(args) THEN pgtags.stream_value((SELECT marker), args)
//	     ELSE pgtags.stream_f((SELECT marker), args) END
//
// The original call stays, and comes first, so that Postgres resolves it, checks EXECUTE
// and words its errors as it would have. All the rest is inserted text. The second line
// only saves a call of PL/pgSQL for each row, and some calls go without it.
type Stream struct {
	Text string

	// Probe is a SELECT that gives "t" where Text means the same as the original: the
	// schema is installed, and the names resolve to its functions alone.
	Probe string

	insertions []insertion
}

// An insertion is counted in characters of the original text.
type insertion struct{ at, length int }

// A Receiver is what a rewritten statement must know of the proxy. Its strings have only letters and digits.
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
	query, output := statements[0], OutputRows
	if query[0].is("copy") {
		query, output = copiedQuery(query)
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
	for _, column := range streamableColumns(query) {
		c := column.call
		written := string(c.function)
		if c.qualified {
			written = "public." + written
		}
		announced := fmt.Sprintf("'%d'", to.Announced)
		if c.namesModel() {
			announced = "NULL"
		}
		insert(c.whole[0].start, fmt.Sprintf(" CASE WHEN (SELECT pgtags.cannot_stream('%s', '%s', 'public.%s', '%s', %s)) THEN ",
			to.Marker, written, c.function, to.Generation, announced))

		marker := fmt.Sprintf("(SELECT pgtags.stream_marker('%s%c'))", to.Marker, output)
		rest := fmt.Sprintf(" ELSE pgtags.stream_%s(%s, %s) END ", c.function, marker, c.arguments.text(text))
		// For a few rows, the shortcut takes longer to plan than it saves.
		if column.manyRows {
			rest = c.shortcut(text, marker) + rest
		}
		if !column.labelled {
			rest += "AS " + string(c.function) + " "
		}
		insert(c.whole[len(c.whole)-1].end(), rest)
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

// shortcut writes the arm of the CASE that packs usual arguments. It evaluates them
// more than once, so it leaves out a call with a subquery or a geometry.
func (c call) shortcut(text, marker string) string {
	if c.function != CompleteTags && c.function != BestTag || c.arguments.hasAnywhere("select", "table", "values", "variadic", "order", "pgtags") {
		return ""
	}
	signature, given := signatures[c.function], c.bind()
	list := func(parameters string) string {
		var arguments []string
		for name := range strings.FieldsSeq(parameters) {
			arguments = append(arguments, cmp.Or(given[name].text(text), signature.constants[name], "NULL"))
		}
		return strings.Join(arguments, ", ")
	}
	condition := "pgtags.is_usual(" + list("name hours lat lon threshold top_k known known") + ")"
	switch checked := "pgtags.is_checked(" + list("model culture") + ")"; {
	case c.namesModel():
		condition += " AND " + checked
	case given["culture"] != nil:
		condition += " AND ((" + list("culture") + ") IS NULL OR " + checked + ")"
	}
	value := "pgtags.stream_value(" + marker + ", " + list(place+"threshold top_k known model") + ")"
	if c.function == CompleteTags {
		value = "ARRAY[" + value + "]"
	}
	return " WHEN " + condition + " THEN " + value
}

// bind gives each argument by its parameter's name. Postgres refuses a call in which they do not match.
func (c call) bind() map[string]tokens {
	parameters, given := signatures[c.function].parameters, map[string]tokens{}
	for i, argument := range c.arguments.split(",") {
		if arrow := argument.at(1).text + argument.at(2).text; arrow == "=>" || arrow == ":=" {
			given[argument[0].name()] = argument[3:]
		} else if i < len(parameters) {
			given[parameters[i]] = argument
		}
	}
	return given
}

// namesModel is false only if the call surely uses the active model.
func (c call) namesModel() bool {
	model := c.bind()["model"]
	return len(model) > 1 || len(model) == 1 && !model[0].is("null")
}

// scalarWords may precede a bracket in streamed arguments.
var scalarWords = []string{
	"and", "or", "not", "in", "when", "then", "else", "cast", "coalesce", "nullif", "greatest", "least",
	"lower", "upper", "trim", "btrim", "concat", "concat_ws", "left", "replace", "substr", "substring",
	"round", "abs", "numeric", "varchar", "st_x", "st_y", "st_centroid", "st_point", "st_makepoint", "st_setsrid",
}

// repeatable reports whether arguments may be copied into the arms of a CASE. Set-returning functions
// may not, and tokens do not show which those are, so only the functions in scalarWords pass.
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

// resolvesToUs writes a test that the name, as written, means the function of pgtags and that the role may run it.
// It names objects only in strings, so that it raises no error where they are missing.
func resolvesToUs(written string, function Function) string {
	return fmt.Sprintf("pg_catalog.to_regproc('pgtags.stream_marker') IS NOT NULL"+
		" AND pg_catalog.oideq(pg_catalog.to_regproc('%[1]s'), pg_catalog.to_regproc('public.%[2]s'))"+
		" AND pg_catalog.has_function_privilege(pg_catalog.to_regproc('public.%[3]s'), 'execute')", written, function, strings.TrimSuffix(string(function), "_at"))
}
