package sql

import (
	"maps"
	"slices"
	"strings"
)

// maxWrappers bounds the queries that may stand around a streamed call.
const maxWrappers = 8

// A callColumn is an output column that is one call and nothing else but a label.
type callColumn struct {
	call     call
	labelled bool
	// manyRows is a guess, on which only speed depends.
	manyRows bool
}

// streamableColumns finds the calls whose values reach the client and are read by nothing on the way, in
// the order of the text. They may be in a subquery that is the whole FROM of the query around it.
func streamableColumns(query tokens) []callColumn {
	if query.hasAnywhere("insert", "update", "delete", "merge", "into") || hasUnicodeIdentifier(query) {
		return nil
	}
	var selects []plainSelect
	for len(selects) <= maxWrappers {
		s, ok := readSelect(query)
		if !ok {
			break
		}
		selects, query = append(selects, s), s.subquery
	}

	var found []callColumn
	uses := columnUses{read: nameSet{}, sendsAll: true}
	for i, s := range selects {
		uses.read.addAll(s.order)
		for _, column := range s.columns {
			c, ok := column.callAt(0)
			if !ok || signatures[c.function].answerKind != AnswerTags || !repeatable(c.arguments) {
				continue
			}
			label := labelOf(column[len(c.whole):], string(c.function))
			if label != "" && !uses.read.has(label) && uses.sends(label) {
				found = append(found, callColumn{c, len(column) > len(c.whole), s.manyRows})
			}
		}
		var ok bool
		uses, ok = s.usesOfSubquery(uses, columnNames(selects[i+1:]))
		if !ok {
			break
		}
	}
	return found
}

// A plainSelect is a SELECT without DISTINCT, grouping or set operations. So Postgres reads the values
// of its output columns only if ORDER BY names them.
type plainSelect struct {
	columns []tokens
	order   tokens
	// manyRows is false without FROM, and if WHERE has an equals sign, as a look-up by key does.
	manyRows bool
	// These are set if FROM has one subquery and nothing else. clauses are those that follow it.
	subquery, clauses tokens
	alias             string
}

func readSelect(query tokens) (s plainSelect, ok bool) {
	if !query.at(0).is("select", "with") || query.has("union", "intersect", "except", "group", "having") {
		return s, false
	}
	clauses := []string{"where", "window", "order", "limit", "offset", "fetch", "for"}
	body := query.from(query.find("select") + 1)
	columns := body[:min(body.find("from"), body.find(clauses...))]
	order := body.from(body.find("order"))
	s.columns, s.order = columns.split(","), order[:order.find("limit", "offset", "fetch")]
	if columns.has("distinct") || len(s.columns) > maxColumns || slices.ContainsFunc(s.order, func(t token) bool { return t.kind == kindNumber }) {
		return s, false
	}
	rest := body[len(columns):]
	s.manyRows = rest.at(0).is("from") && !hasEquals(rest.from(rest.find("where")))
	if !rest.at(0).is("from") || !rest.at(1).is("(") || columns.at(0).is("all") {
		return s, true
	}
	subquery := rest.inside(1)
	rest = rest[len(subquery)+3:]
	alias := rest[:rest.find(clauses...)]
	s.alias = labelOf(alias, "")
	if s.alias != "" || len(alias) == 0 {
		s.subquery, s.clauses = subquery.unwrapped(), rest[len(alias):]
	}
	return s, true
}

func hasEquals(list tokens) bool {
	for i, t := range list {
		if t.is("=") && !list.at(i-1).is("<", ">", "!") {
			return true
		}
	}
	return false
}

// columnUses says what the queries around a SELECT do with its columns.
type columnUses struct {
	read, sent nameSet
	sendsAll   bool
}

func (u columnUses) sends(name string) bool { return u.sendsAll || u.sent.has(name) }

// usesOfSubquery works out how the subquery's columns are used, given own, the uses of this SELECT's columns.
// names has some columns that the subquery surely has. It reports false if a whole row of the subquery may be read.
func (s plainSelect) usesOfSubquery(own columnUses, names map[string]bool) (columnUses, bool) {
	inner := columnUses{read: nameSet{}, sent: nameSet{}}
	if slices.ContainsFunc(s.columns, s.isStar) {
		maps.Copy(inner.read, own.read)
		maps.Copy(inner.sent, own.sent)
		inner.sendsAll = own.sendsAll
	}
	for _, part := range slices.Concat(s.columns, []tokens{s.clauses}) {
		if s.isStar(part) {
			continue
		}
		for i, t := range part {
			// q.f calls a function on the row if q has no such column.
			if s.alias != "" && looseName(t.name()) == looseName(s.alias) && (!part.at(i+1).is(".") || !names[part.at(i+2).name()]) {
				return inner, false
			}
		}
	}
	inner.read.addAll(s.clauses)
	for _, column := range s.columns {
		switch name, label := reference(column); {
		case label == "" || own.read.has(label):
			inner.read.addAll(column)
		case own.sends(label):
			inner.sent[looseName(name)] = true
		}
	}
	return inner, true
}

func (s plainSelect) isStar(column tokens) bool {
	if len(column) == 3 && s.alias != "" && column[0].name() == s.alias && column[1].is(".") {
		column = column[2:]
	}
	return len(column) == 1 && column[0].is("*")
}

// columnNames gives some of the names that the first SELECT's columns have. Each of the rest is the subquery of the one before.
func columnNames(selects []plainSelect) map[string]bool {
	names := map[string]bool{}
	for _, s := range selects {
		for _, column := range s.columns {
			_, label := reference(column)
			if c, ok := column.callAt(0); ok {
				label = labelOf(column[len(c.whole):], string(c.function))
			}
			if last := len(column) - 1; column.at(last-1).is("as") && !column[last-1].label {
				label = column[last].name()
			}
			names[label] = label != ""
		}
		if !slices.ContainsFunc(s.columns, s.isStar) {
			break
		}
	}
	return names
}

// reference reads an output column that is only a column's name, perhaps qualified or labelled.
// For any other expression the label is "".
func reference(column tokens) (name, label string) {
	if column.at(1).is(".") {
		column = column[2:]
	}
	name = column.at(0).name()
	// Without AS, two words may be an expression, such as NOT x.
	if name == "" || len(column) == 2 {
		return "", ""
	}
	return name, labelOf(column[1:], name)
}

// labelOf reads what follows an expression in a select list. It gives "" if that is more than a label.
func labelOf(rest tokens, implicit string) string {
	switch {
	case len(rest) == 0:
		return implicit
	case len(rest) == 1 && !rest[0].is("isnull", "notnull"):
		return rest[0].name()
	case len(rest) == 2 && rest[0].is("as"):
		return rest[1].name()
	}
	return ""
}

// A nameSet compares names by looseName. It may wrongly report a name as present, but never as absent.
type nameSet map[string]bool

func (set nameSet) has(name string) bool { return set[looseName(name)] }

func (set nameSet) addAll(list tokens) {
	for _, t := range list {
		set[looseName(t.name())] = true
	}
}

// looseName is equal for names that Postgres may take for the same. How it folds their
// case depends on the database's encoding, and so does how many letters fit in its 63 bytes.
func looseName(name string) string {
	const sureToFit = 15
	letters := 0
	for at := range name {
		letters++
		if letters > sureToFit {
			return strings.ToLower(name[:at])
		}
	}
	return strings.ToLower(name)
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
