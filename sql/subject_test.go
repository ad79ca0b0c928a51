package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/sql"
)

var subjectCases = map[string]string{
	"UPDATE t SET a = 1":                                       "UPDATE t SET a = 1",
	"EXPLAIN ANALYZE VERBOSE SELECT 1":                         "SELECT 1",
	"EXPLAIN (ANALYZE, BUFFERS) DELETE FROM t":                 "DELETE FROM t",
	"CREATE TEMP TABLE c (a) AS (SELECT 1 AS b) WITH DATA":     "(SELECT 1 AS b)",
	"COPY (SELECT 1) TO STDOUT":                                "SELECT 1",
	"DECLARE c CURSOR WITH HOLD FOR SELECT 1 FOR UPDATE":       "SELECT 1 FOR UPDATE",
	"SELECT a INTO TEMP c FROM t":                              "SELECT a FROM t",
	"EXECUTE p(1, 'a')":                                        "SELECT ((1)::int), ('a')",
	"COPY t FROM STDIN":                                        "",
	"ALTER TABLE t ADD c int":                                  "",
	"DROP TABLE t":                                             "",
	"CREATE FUNCTION f() RETURNS int AS 'SELECT 1'":            "",
	"MERGE INTO t USING s ON a WHEN MATCHED THEN DELETE":       "SELECT * FROM t RIGHT JOIN s ON a",
	"MERGE INTO t USING s ON a WHEN MATCHED AND best_tag(n) =": "SELECT *, best_tag(n) FROM t RIGHT JOIN s ON a",
}

func TestSubject(t *testing.T) {
	for text, want := range subjectCases {
		if got := (sql.Dialect{}).Subject(text, func(string) string { return "SELECT 0; PREPARE p(int) AS SELECT $1, $2" }); strings.TrimSpace(got) != want {
			t.Errorf("Subject(%q) = %q, want %q", text, got, want)
		}
	}
	got := sql.Dialect{}.Subject(`FETCH 10 FROM "it's"`, func(query string) string {
		if !strings.HasSuffix(query, `E'it''s'::pg_catalog.name`) {
			t.Errorf("the cursor's name is not quoted in %q", query)
		}
		return `BEGIN; DECLARE "it's" CURSOR FOR SELECT 1; DECLARE other CURSOR FOR SELECT 2`
	})
	if got != "SELECT 1" {
		t.Errorf("the cursor's query is %q, want SELECT 1", got)
	}
}

func TestSplitAndBind(t *testing.T) {
	var dialect sql.Dialect
	if got, want := dialect.Split("; SELECT ';' ;; -- ;\n END"), []string{"SELECT ';'", "END"}; !slices.Equal(got, want) {
		t.Errorf("Split = %q, want %q", got, want)
	}
	if got, want := dialect.Bind("SELECT $2, '$1', a$1, $1, $3", []string{"x", "y"}), "SELECT (y), '$1', a$1, (x), $3"; got != want {
		t.Errorf("Bind = %q, want %q", got, want)
	}
}

func TestRowLimit(t *testing.T) {
	for text, want := range map[string]int{
		"SELECT * FROM (SELECT 1 LIMIT 20 OFFSET 5) q LIMIT 1000001": 25,
		"SELECT 1 FETCH FIRST 30 ROWS ONLY":                          30,
		"SELECT 1 LIMIT (E'40'::int8)":                               40,
		"SELECT 'LIMIT 3' LIMIT ALL OFFSET 2":                        0,
	} {
		if got := (sql.Dialect{}).RowLimit(text); got != want {
			t.Errorf("RowLimit(%q) = %d, want %d", text, got, want)
		}
	}
}

func FuzzSubject(f *testing.F) {
	for text := range subjectCases {
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		dialect := sql.Dialect{BackslashEscapes: escapes}
		for _, statement := range dialect.Split(text) {
			if query := dialect.Subject(statement, func(string) string { return text }); len(dialect.Split(query)) > 1 {
				t.Errorf("%q gives several statements", statement)
			}
		}
		// Whatever a bound value holds, it stays one literal.
		bound := dialect.Bind("SELECT $1; SELECT 2", []string{sql.QuoteLiteral(text)})
		if got := dialect.Split(bound); len(got) != 2 || got[1] != "SELECT 2" {
			t.Errorf("%q splits into %q", bound, got)
		}
	})
}
