package backfill

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Outside the table a key is text, whatever its columns and types. These methods write the
// SQL that goes between the two.

// keyMark stands for the text of a key in target.keyParts.
const keyMark = "<key>"

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// eachKeyColumn lists the key's columns, each in a format such as "t.%s".
func (t *target) eachKeyColumn(format string) string {
	items := make([]string, len(t.storage.KeyColumns))
	for i, name := range t.storage.KeyColumns {
		items[i] = fmt.Sprintf(format, quote(name))
	}
	return strings.Join(items, ", ")
}

// eachKeyPart lists the typed values of the key that is in a text expression.
func (t *target) eachKeyPart(format, expression string) string {
	items := make([]string, len(t.storage.KeyColumns))
	for i, part := range t.keyParts {
		items[i] = fmt.Sprintf(format, strings.Replace(part, keyMark, expression, 1))
	}
	return strings.Join(items, ", ")
}

// compareKey compares the current row's key with a parameter. The subqueries hide its value,
// so that stale statistics cannot make a sort of the whole table look cheap.
func (t *target) compareKey(operator, parameter string) string {
	return fmt.Sprintf("(%s) %s (%s)", t.eachKeyColumn("%s"), operator, t.eachKeyPart("(SELECT %s)", parameter+"::text"))
}

// inKeyOrder reads the rows after key $1, which may be NULL. It has no upper bound, because
// Postgres ends an index scan only by a row comparison's first column: callers add a LIMIT.
func (t *target) inKeyOrder(after *string) string {
	condition := "$1::text IS NULL"
	if after != nil {
		condition = t.compareKey(">", "$1")
	}
	return fmt.Sprintf("%s WHERE %s ORDER BY %s", t.from(""), condition, t.eachKeyColumn("%s"))
}

// withKeys picks the rows whose keys are in $1.
func (t *target) withKeys() string {
	return fmt.Sprintf(" WHERE (%s) IN (SELECT %s FROM (SELECT %s AS key) u)",
		t.eachKeyColumn("%s"), t.eachKeyPart("%s", "u.key"), elements("$1::text[]"))
}

// elements unnests an array whose length the planner cannot see. It guesses a few, and looks
// each row up. Knowing better, it would scan a table of up to a million rows for each chunk.
func elements(array string) string { return "unnest((SELECT " + array + "))" }
