package sql

import (
	"strconv"
	"strings"
)

// Split cuts a query string into its statements.
func (d Dialect) Split(text string) []string {
	var statements []string
	for _, statement := range d.lex(text).split(";") {
		statements = append(statements, statement.text(text))
	}
	return statements
}

// Bind puts expressions in place of $1, $2 and so on.
func (d Dialect) Bind(text string, expressions []string) string {
	var bound strings.Builder
	copied := 0
	for _, t := range d.lex(text) {
		if t.kind != kindParameter {
			continue
		}
		if n, err := strconv.Atoi(t.text[1:]); err == nil && n >= 1 && n <= len(expressions) {
			bound.WriteString(text[copied:t.start] + "(" + expressions[n-1] + ")")
			copied = t.end()
		}
	}
	return bound.String() + text[copied:]
}

// RowLimit guesses how many rows a statement stops after, from its smallest LIMIT or
// FETCH FIRST and its OFFSETs. It gives 0 if there is no such constant.
func (d Dialect) RowLimit(text string) int {
	list := d.lex(text)
	limit, offset := 0, 0
	for i, t := range list {
		if !t.is("limit", "first", "next", "offset") {
			continue
		}
		count := list.at(i + 1)
		if count.is("(") {
			count = list.at(i + 2) // as Bind writes it
		}
		switch n, err := strconv.ParseInt(strings.Trim(count.text, "E'"), 10, 32); {
		case err != nil || n <= 0:
		case t.is("offset"):
			offset += int(n)
		case limit == 0 || int(n) < limit:
			limit = int(n)
		}
	}
	if limit == 0 {
		return 0
	}
	return limit + offset
}

// Subject reduces a statement to the query inside it, for EXPLAIN, or to "" if it has none.
// The query of a cursor, a view or a prepared statement is in the database: lookup gives the value of a SELECT.
func (d Dialect) Subject(text string, lookup func(query string) string) string {
	list := d.lex(text)
	if list.at(0).is("explain") {
		list = afterExplain(list)
	}
	switch first := list.at(0); {
	case first.is("fetch", "move"):
		cursor := list[len(list)-1].name()
		text = lookup("SELECT statement FROM pg_catalog.pg_cursors WHERE name = " + quoteName(cursor))
		list = d.definition(text, "declare", cursor)
	case first.is("do", "call"):
		// A FOR loop's query is not on the call stack, but it has a cursor. This look-up has one too, which it must skip.
		text = lookup("SELECT statement FROM pg_catalog.pg_cursors WHERE name <> 'pgtags_windows'::name AND name <> ''::name" +
			" AND pg_catalog.strpos(statement, 'pg_catalog.pg_cursors'::text) = 0 ORDER BY creation_time DESC")
		list = d.lex(text)
	case first.is("refresh", "create") && list.at(1).is("materialized"):
		// Postgres 17 and later fill it under a bare search_path, where its name means nothing.
		text = lookup("SELECT pg_catalog.pg_get_viewdef(oid) FROM pg_catalog.pg_class JOIN pg_catalog.pg_locks ON relation = oid" +
			" WHERE pid = pg_catalog.pg_backend_pid() AND relkind = 'm'::\"char\" AND relname = " + quoteName(viewName(list)))
		list = d.lex(text)
	case first.is("create"):
		list = withoutDataClause(list.from(list.find("as") + 1))
	case first.is("copy") && list.at(1).is("("):
		list = list.inside(1)
	}
	if list.at(0).is("declare") {
		list = list.from(list.find("for") + 1)
	}
	list = list[:list.find(";")]
	if list.at(0).is("execute") {
		text = d.prepared(list, text, lookup)
		list = d.lex(text)
	}
	return plannable(list[:list.find(";")], text)
}

// Fetches reports whether a statement reads a cursor that the client has declared.
func (d Dialect) Fetches(text string) bool {
	list := d.lex(text)
	return list.at(0).is("fetch", "move")
}

// definition finds the DECLARE or PREPARE of a name. The catalog keeps the whole query string, which may
// have other statements too. If there is no match, it gives the first statement.
func (d Dialect) definition(text, keyword, name string) (found tokens) {
	for _, statement := range d.lex(text).split(";") {
		if found == nil || statement[0].is(keyword) && statement.at(1).name() == name {
			found = statement
		}
	}
	return found
}

// prepared gives the statement that an EXECUTE runs, with its arguments written in.
func (d Dialect) prepared(execute tokens, text string, lookup func(query string) string) string {
	name := execute.at(1).name()
	source := lookup("SELECT statement FROM pg_catalog.pg_prepared_statements WHERE name = " + quoteName(name))
	body := d.definition(source, "prepare", name)
	var types []tokens
	if body.at(0).is("prepare") {
		if body.at(2).is("(") {
			types = body.inside(2).split(",")
		}
		body = body.from(body.find("as") + 1)
	}
	var arguments []string
	if execute.at(2).is("(") {
		for i, argument := range execute.inside(2).split(",") {
			arguments = append(arguments, argument.text(text))
			if i < len(types) {
				arguments[i] = "(" + arguments[i] + ")::" + types[i].text(source)
			}
		}
	}
	return d.Bind(body.text(source), arguments)
}

// viewName is the unqualified name in CREATE or REFRESH MATERIALIZED VIEW.
func viewName(list tokens) string {
	at := 3
	for list.at(at).is("concurrently", "if", "not", "exists") {
		at++
	}
	for list.at(at + 1).is(".") {
		at += 2
	}
	return list.at(at).name()
}

func plannable(list tokens, text string) string {
	switch first := list.at(0); {
	case first.is("merge", "with") && list.at(list.find("merge")+1).is("into"):
		return mergeAsSelect(list, text)
	case first.is("select", "with") && list.has("into") && !list.has("insert"):
		// The table of SELECT INTO exists by now, which EXPLAIN would refuse.
		into := list.find("into")
		return list[:into].text(text) + " " + list.from(into+list[into:].find("from")).text(text)
	case !first.is("select", "with", "insert", "update", "delete", "values", "table", "("):
		return ""
	}
	return list.text(text)
}

// mergeAsSelect exists because EXPLAIN does not show the expressions of MERGE's actions.
func mergeAsSelect(list tokens, text string) string {
	merge := list.find("merge")
	with, target := list[:merge], list.from(merge+2)
	join := target.from(target.find("using") + 1)
	target = target[:target.find("using")]
	end := 0
	for end < len(join) && !startsMergeAction(join[end:]) {
		end += join[end].span + 1
	}
	columns := []string{"*"}
	for _, c := range join[end:].calls() {
		columns = append(columns, c.whole.text(text))
	}
	return with.text(text) + " SELECT " + strings.Join(columns, ", ") + " FROM " + target.text(text) + " RIGHT JOIN " + join[:end].text(text)
}

func startsMergeAction(list tokens) bool {
	return list[0].is("when") && (list.at(1).is("matched") || list.at(1).is("not") && list.at(2).is("matched"))
}

func afterExplain(list tokens) tokens {
	list = list[1:]
	if list.at(0).is("(") && !list.at(1).is("select", "with", "values", "(") {
		return list[list[0].span+1:]
	}
	for list.at(0).is("analyze", "analyse", "verbose") {
		list = list[1:]
	}
	return list
}

// withoutDataClause drops a closing WITH DATA.
func withoutDataClause(list tokens) tokens {
	if list.at(len(list)-2).is("with") && list.at(len(list)-1).is("data") {
		return list[:len(list)-2]
	}
	return list
}
