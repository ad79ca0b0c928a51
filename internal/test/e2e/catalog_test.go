//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// A function or view is for users if it has a comment. The argument of type pgtags.caller is not theirs to give.
const (
	describeFunctions = `
		SELECT format('| ~%s%s(%s)~ | %s | %s |', CASE prokind WHEN 'p' THEN 'CALL ' END, p.oid::regproc,
		              (SELECT concat_ws(', ', string_agg(name, ', ' ORDER BY n) FILTER (WHERE n <= pronargs - pronargdefaults),
		                                '[' || string_agg(name, ', ' ORDER BY n) FILTER (WHERE n > pronargs - pronargdefaults) || ']')
		               FROM unnest(proargnames[1:pronargs], proargtypes) WITH ORDINALITY AS a (name, type, n)
		               WHERE type <> 'pgtags.caller'::regtype),
		              CASE WHEN proretset AND proargmodes IS NOT NULL THEN 'rows of ~' || array_to_string(proargnames[pronargs + 1:], ', ') || '~'
		                   WHEN proretset THEN 'rows' WHEN prorettype <> 'void'::regtype THEN '~' || prorettype::regtype || '~' END,
		              replace(description, $1, ''))
		FROM pg_proc p JOIN pg_description d ON (d.classoid, d.objoid) = ('pg_proc'::regclass, p.oid)
		WHERE pronamespace IN ('public'::regnamespace, 'pgtags'::regnamespace) AND (strpos(description, $1) > 0) = $2
		ORDER BY pronamespace <> 'public'::regnamespace, p.oid`
	describeViews = `
		SELECT format('| ~%s~ | %s | ~%s~ |', c.oid::regclass, obj_description(c.oid, 'pg_class'),
		              (SELECT string_agg(attname, ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid))
		FROM pg_class c WHERE relnamespace = 'pgtags'::regnamespace AND relkind = 'v' AND obj_description(c.oid, 'pg_class') IS NOT NULL
		ORDER BY relname`
)

// This test is not parallel, so it has finished with the page before TestDocsExamples reads it.
func TestDocsListTheCatalog(t *testing.T) {
	const path, mark, needsProxy = "docs/sql.md", "<!-- The rest is generated from the catalog. -->", " Needs the pgtags proxy."
	database := pgtest.NewDatabase(t)
	check(t, schema.Up(t.Context(), database))
	conn := pgtest.Connect(t, database)
	page := readPages(t)[path]
	current := slices.Clone(page[:slices.Index(page, mark)+1])
	list := func(heading, columns, query string, args ...any) {
		rows, _ := conn.Query(t.Context(), strings.ReplaceAll(query, "~", "`"), args...)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		check(t, err)
		current = append(append(current, "", "### "+heading, "", columns, "|---|---|---|"), lines...)
	}
	list("Functions that need the proxy", "| Function | Returns | Meaning |", describeFunctions, needsProxy, true)
	list("Functions for any connection", "| Function | Returns | Meaning |", describeFunctions, needsProxy, false)
	list("Views", "| View | Meaning | Columns |", describeViews)
	switch current = append(current, ""); {
	case !slices.Contains(page, mark):
		t.Fatalf("%s lacks the line %s", path, mark)
	case *update:
		writePage(t, path, current)
	case !slices.Equal(current, page):
		t.Errorf("%s is stale: run go test ./internal/test/e2e -run Docs -update", path)
	}
}
