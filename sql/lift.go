package sql

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Postgres shows the text of a statement that a function runs, in its log and in pg_stat_statements.
// So read-ahead keeps literals in settings, and its SQL has calls that read them. Real parameters
// would not do, since auto_explain prints them, and PL/pgSQL cannot pass a list of them.

const (
	// valuesPerBucket is known to pgtags.statement_text as well.
	valuesPerBucket = 1024
	// maxBuckets bounds the number of settings.
	maxBuckets = 128

	// The planner replaces a call of the first by its value. It uses the second only for estimates, so no plan shows the value.
	foldedValue = "statement_constant"
	opaqueValue = "statement_value"
)

// These are why a statement cannot be read ahead.
var (
	ErrTooLarge = errors.New("the statement or its plan is too large")
	ErrUnbound  = errors.New("the statement has a parameter of unknown value or type")
)

// A Lifter takes the literals and comments out of the queries of one derivation.
type Lifter struct {
	Dialect Dialect
	// Opaque keeps the values out of plans too, which may then be worse than the statement's own.
	Opaque bool
	// Types gives the type that Postgres infers for each parameter of a query, or nil.
	Types func(query string, parameters int) []string

	buckets int
}

// A Lifted is a query without literals.
type Lifted struct {
	Query string
	// Buckets must be in place, from number FirstBucket on, when it runs. So must those of the query that it was derived from.
	FirstBucket int
	Buckets     []string
	// Listed is the number of rows in its longest VALUES list.
	Listed int
}

// Statement lifts a query that is to be run or explained. It makes VALUES lists visible to EXPLAIN.
func (l *Lifter) Statement(text string) (Lifted, error) {
	list := l.Dialect.lex(text)
	// GROUP BY and DISTINCT need equal strings to be one parameter, but that gives them one type.
	if list.hasAnywhere("group", "distinct") {
		if lifted, err := l.statement(list, true); !errors.Is(err, ErrUnbound) {
			return lifted, err
		}
	}
	return l.statement(list, false)
}

func (l *Lifter) statement(list tokens, shareStrings bool) (Lifted, error) {
	d := l.newDraft(list)
	d.shareStrings = shareStrings
	if calls := insertedCalls(list); len(calls) > 0 {
		d.selectFrom(calls, "pg_catalog.num_nulls")
		return d.finish()
	}
	at := 0
	for _, values := range valuesLists(list) {
		d.lift(list[at:values.from])
		if values.inserted {
			// Its types come from the table, which a SELECT's would not.
			d.lift(list[values.from : values.from+2+list[values.from+1].span])
		} else {
			d.selectFrom(values.rows, "")
		}
		at = values.to
	}
	d.lift(list[at:])
	return d.finish()
}

// Derived lifts a SELECT that was derived from the plan of a lifted statement.
func (l *Lifter) Derived(text string) (Lifted, error) {
	list := l.Dialect.lex(text)
	d := l.newDraft(list)
	d.once = l.Opaque
	at := 0
	for i := 0; i < len(list); i++ {
		if list[i].name() != opaqueValue || !list.at(i+1).is("(") || !list.castAt(i+5) || list.typeEnd(i+7) != i+1+list[i+1].span {
			continue
		}
		start, end := i, i+1+list[i+1].span
		if list.at(i - 1).is(".") {
			start = max(i-2, at)
		}
		d.lift(list[at:start])
		d.write(d.read(opaqueValue, list[i+2].text, list[i+7:end].spell()))
		at, i = end+1, end
	}
	d.lift(list[at:])
	return d.finish()
}

// A draft is a query in parts, some of which wait for a type.
type draft struct {
	*Lifter
	parts  []string
	holes  []hole
	values []string
	// numbers gives equal literals one value, so that Postgres matches an expression with that of GROUP BY.
	numbers map[[2]string]int
	// parameters gives the $n that stands for each value of unknown type, while Postgres infers the types.
	parameters   map[int]int
	shareStrings bool
	unknown      int
	// once reads each value in a subquery, and not for each row.
	once    bool
	unbound bool
	listed  int
}

// A hole is a part whose type is that of a parameter.
type hole struct {
	part, parameter int
	fill            func(typeName string) string
}

func (l *Lifter) newDraft(list tokens) *draft {
	d := &draft{Lifter: l, numbers: map[[2]string]int{}, parameters: map[int]int{}, unbound: len(list) == 0}
	for _, t := range list {
		d.unbound = d.unbound || t.kind == kindParameter || t.is(";")
	}
	return d
}

func (d *draft) write(parts ...string) { d.parts = append(d.parts, parts...) }

// writeUnknown writes a part that needs a parameter's type.
func (d *draft) writeUnknown(parameter int, fill func(typeName string) string) {
	d.holes = append(d.holes, hole{len(d.parts), parameter, fill})
	d.write("$" + strconv.Itoa(parameter))
}

// add gives a value its number.
func (d *draft) add(value string) int {
	d.values = append(d.values, strings.ReplaceAll(value, "\x01", " "))
	return d.buckets*valuesPerBucket + len(d.values) - 1
}

func (d *draft) read(function, number, typeName string) string {
	call := fmt.Sprintf("pgtags.%s(%s, NULL::%s)", function, number, typeName)
	if d.once {
		return "(SELECT " + call + ")::" + typeName
	}
	return call
}

// lift writes tokens, with calls in the place of their literals.
func (d *draft) lift(list tokens) {
	function := foldedValue
	if d.Opaque {
		function = opaqueValue
	}
	at := 0
	for _, l := range d.Dialect.literals(list, false) {
		d.write(list[at:l.from].spell())
		at = l.to
		if l.number {
			l.typeName = numberType(l.value)
		}
		key := [2]string{l.value, l.typeName}
		number, known := d.numbers[key]
		if !known {
			number = d.add(l.value)
			d.numbers[key] = number
		}
		fill := func(typeName string) string { return d.read(function, strconv.Itoa(number), typeName) }
		if l.typeName != "" {
			d.write(fill(l.typeName))
			continue
		}
		if !known || !d.shareStrings {
			d.unknown++
			d.parameters[number] = d.unknown
		}
		d.writeUnknown(d.parameters[number], fill)
	}
	d.write(list[at:].spell())
}

func (d *draft) finish() (Lifted, error) {
	switch {
	case d.unbound:
		return Lifted{}, ErrUnbound
	case len(d.values) > (maxBuckets-d.buckets)*valuesPerBucket:
		return Lifted{}, ErrTooLarge
	case d.unknown > 0:
		types := d.Types(strings.Join(d.parts, " "), d.unknown)
		if len(types) != d.unknown {
			return Lifted{}, ErrUnbound
		}
		for _, h := range d.holes {
			d.parts[h.part] = h.fill(types[h.parameter-1])
		}
	}
	lifted := Lifted{Query: strings.Join(d.parts, " "), FirstBucket: d.buckets, Listed: d.listed}
	for bucket := range slices.Chunk(d.values, valuesPerBucket) {
		lifted.Buckets = append(lifted.Buckets, strings.Join(bucket, "\x01"))
		d.buckets++
	}
	return lifted, nil
}
