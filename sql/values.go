package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// EXPLAIN does not show the rows of a VALUES list. So a list becomes a SELECT over an array with
// the literals of each row, whose expressions EXPLAIN does show.

// maxShapes bounds the forms that one column's cells may have, apart from their literals. Further ones count as NULL.
const maxShapes = 32

// A valuesList has two rows or more.
type valuesList struct {
	from, to int
	rows     [][]tokens
	// inserted is true if the list is the direct source of an INSERT.
	inserted bool
}

// valuesLists finds a statement's lists, except those inside another list.
func valuesLists(list tokens) (lists []valuesList) {
	inserting := false
	for i := 0; i < len(list); i++ {
		if list[i].is("insert", "select") && !list[i].label {
			inserting = list[i].is("insert")
		}
		if !list[i].is("values") || !list.at(i+1).is("(") {
			continue
		}
		values := valuesList{from: i, to: i, inserted: inserting}
		for (values.to == i || list.at(values.to).is(",")) && list.at(values.to+1).is("(") {
			values.rows = append(values.rows, list.inside(values.to+1).split(","))
			values.to += list[values.to+1].span + 2
		}
		if len(values.rows) > 1 {
			lists = append(lists, values)
		}
		i, inserting = values.to-1, false
	}
	return lists
}

// insertedCalls gives the calls of each row that is inserted from a list and has some.
func insertedCalls(list tokens) (rows [][]tokens) {
	for _, values := range valuesLists(list) {
		for _, row := range values.rows {
			var calls []tokens
			for _, cell := range row {
				for _, c := range cell.calls() {
					calls = append(calls, c.whole)
				}
			}
			if values.inserted && len(calls) > 0 {
				rows = append(rows, calls)
			}
		}
	}
	return rows
}

// A shape is the cells of a column that differ only in their literals.
type shape struct {
	// between is the text around the literals.
	between []string
	rows    []int
	// literals are those of each of the rows.
	literals [][]literal
}

func (d Dialect) shapesOf(rows [][]tokens, column int) (shapes []*shape) {
	for row, cells := range rows {
		if column >= len(cells) {
			continue
		}
		cell := cells[column]
		if inner := cell.unwrapped(); !inner.at(0).is("select", "with", "values", "table") && !inner.has(",") {
			cell = inner
		}
		literals := d.literals(cell, true)
		var between []string
		at := 0
		for _, l := range literals {
			between, at = append(between, cell[at:l.from].spell()), l.castTo
		}
		between = append(between, cell[at:].spell())
		i := slices.IndexFunc(shapes, func(s *shape) bool { return slices.Equal(s.between, between) })
		if i < 0 && len(shapes) < maxShapes {
			i, shapes = len(shapes), append(shapes, &shape{between: between})
		}
		if i >= 0 {
			shapes[i].rows, shapes[i].literals = append(shapes[i].rows, row), append(shapes[i].literals, literals)
		}
	}
	return shapes
}

// A fieldTable has the fields of each row, as pgtags.listed_field reads them.
type fieldTable struct {
	rows   [][]byte
	counts []int
	fields int
}

// add appends a field that has a value in the given rows and is NULL in the others. It gives the expression that reads it.
func (t *fieldTable) add(rows []int, value func(i int) (text string, null bool)) string {
	for i, row := range rows {
		if text, null := value(i); !null {
			t.rows[row] = append(t.rows[row], strings.Repeat("\x02", t.fields-t.counts[row])+"="+strings.ReplaceAll(text, "\x02", " ")...)
			t.counts[row] = t.fields
		}
	}
	t.fields++
	return "pgtags.listed_field(pgtagsrow, " + strconv.Itoa(t.fields) + ")"
}

// selectFrom writes a SELECT that gives the rows, with a function, if one is named, applied to each cell.
func (d *draft) selectFrom(rows [][]tokens, function string) {
	t := &fieldTable{rows: make([][]byte, len(rows)), counts: make([]int, len(rows))}
	d.listed = max(d.listed, len(rows))
	d.write("SELECT")
	for column := range len(slices.MaxFunc(rows, func(a, b []tokens) int { return len(a) - len(b) })) {
		if column > 0 {
			d.write(",")
		}
		shapes := d.Dialect.shapesOf(rows, column)
		for i, s := range shapes {
			if len(shapes) > 1 {
				if i == 0 {
					d.write("CASE")
				}
				d.write("WHEN", t.add(s.rows, func(int) (string, bool) { return "", false }), "IS NOT NULL THEN")
			}
			d.write(function + "(")
			d.writeShape(s, t)
			d.write(")")
		}
		if len(shapes) > 1 {
			d.write("END")
		}
		d.write(fmt.Sprintf("AS column%d", column+1))
	}
	texts := make([]string, len(rows))
	for i, row := range t.rows {
		texts[i] = string(row)
	}
	number := d.add(string(AppendTextArray(nil, texts)))
	d.write("FROM pg_catalog.unnest(", d.read(opaqueValue, strconv.Itoa(number), "pg_catalog.text[]"), ") AS pgtagsrow")
}

func (d *draft) writeShape(s *shape, t *fieldTable) {
	for at, text := range s.between {
		d.write(text)
		if at == len(s.between)-1 {
			return
		}
		typeName, numeric := "", false
		var values []string
		for _, literals := range s.literals {
			l := literals[at]
			typeName, numeric = cmp.Or(typeName, l.typeName), numeric || l.number
			if !l.null {
				values = append(values, l.value)
			}
		}
		if typeName == "" && numeric {
			typeName = numberType(values...)
		}
		field := t.add(s.rows, func(i int) (string, bool) { return s.literals[i][at].value, s.literals[i][at].null })
		fill := func(typeName string) string { return field + "::" + typeName }
		if typeName != "" {
			d.write(fill(typeName))
			continue
		}
		d.unknown++
		d.writeUnknown(d.unknown, fill)
	}
}
