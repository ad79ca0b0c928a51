package sql

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func newLifter(escapes, opaque bool) *Lifter {
	return &Lifter{Dialect: Dialect{BackslashEscapes: escapes}, Opaque: opaque,
		Types: func(_ string, parameters int) []string { return slices.Repeat([]string{"inferred"}, parameters) }}
}

var (
	valueCall = regexp.MustCompile(`pgtags\.statement_\w+\((\d+), NULL::`)
	fieldCall = regexp.MustCompile(`pgtags\.listed_field\(pgtagsrow, (\d+)\)`)
)

// brief writes a value as @(0 type), and a field of a list as #1.
func brief(query string) string {
	query = fieldCall.ReplaceAllString(valueCall.ReplaceAllString(query, "@($1 "), "#$1")
	return strings.Join(strings.Fields(strings.ReplaceAll(query, "pg_catalog.", "")), " ")
}

var liftCases = []struct{ text, query, values string }{
	{"SELECT a /* secret */ FROM t -- secret", "SELECT a FROM t", ""},
	{"SELECT f(-1, a - 1, 1.5e-3, .5, 3000000000, 1_0, 0x1F)", "SELECT f( @(0 int4) , a - @(1 int4) , @(2 numeric) , @(3 numeric) , @(4 int8) , @(5 int4) , @(6 int4) )",
		"-1|1|1.5e-3|.5|3000000000|10|0x1F"},
	{`SELECT 'it''s', E'\t\\\'\u00e9\x41\101\q', $a$'$$$a$, 'a'` + "\n'b', '\\n'", "SELECT @(0 inferred) , @(1 inferred) , @(2 inferred) , @(3 inferred) , @(4 inferred)",
		"it's|\t\\'éAAq|'$$|ab|\\n"},
	{"SELECT '1'::numeric(5, 2)[], a::varchar(9), date 'd', interval '2' day, time with time zone 't', a AT TIME ZONE 'z', X'F'",
		`SELECT @(0 numeric(5, 2)[]) ::numeric(5, 2)[], a::varchar(9), @(1 date) , @(2 interval) , @(3 time with time zone) , a AT TIME ZONE @(4 inferred) , @(5 "bit")`,
		"1|d|2 day|t|z|XF"},
	{"SELECT DISTINCT ON (1) a % 7, 8 FROM t GROUP BY a % 7, ROLLUP (2) ORDER BY 1 DESC, f(a, 9), 2 LIMIT 1",
		"SELECT DISTINCT ON (1) a % @(0 int4) , @(1 int4) FROM t GROUP BY a % @(0 int4) , ROLLUP (2) ORDER BY 1 DESC, f(a, @(2 int4) ), 2 LIMIT @(3 int4)", "7|8|9|1"},
	{"SELECT * FROM (VALUES (1, 'a'::name), (-2.5, NULL), (NULL, f('c'))) v",
		"SELECT * FROM ( SELECT ( #1::numeric ) AS column1 , CASE WHEN #2 IS NOT NULL THEN ( #3::name ) WHEN #4 IS NOT NULL THEN ( f( #5::inferred ) ) END AS column2 " +
			"FROM unnest( @(0 text[]) ) AS pgtagsrow ) v", "{=1;=;=a,=-2.5;=,;;;=;=c}"},
	{"INSERT INTO t VALUES (DEFAULT, best_tag('a', 1)), (nextval('s'), best_tag(NULL, 2))",
		"SELECT num_nulls( best_tag( #1::inferred , #2::int4 ) ) AS column1 FROM unnest( @(0 text[]) ) AS pgtagsrow", "{=a;=1,;=2}"},
	{"INSERT INTO t VALUES ('a'), ('b') RETURNING best_tag(n)", "INSERT INTO t VALUES ( @(0 inferred) ) RETURNING best_tag(n)", "a"},
}

func TestLiftStatement(t *testing.T) {
	for _, c := range liftCases {
		lifted, err := newLifter(false, false).Statement(c.text)
		values := strings.NewReplacer("\x01", "|", "\x02", ";").Replace(strings.Join(lifted.Buckets, "|"))
		if err != nil || brief(lifted.Query) != c.query || values != c.values {
			t.Errorf("%s\ngives %s\nwith %q and %v", c.text, brief(lifted.Query), values, err)
		}
	}
}

func TestOpaqueValuesAreReadOnceAndNeverFolded(t *testing.T) {
	l := newLifter(false, true)
	statement, _ := l.Statement("SELECT 5")
	derived, err := l.Derived(statement.Query + " WHERE a = 'x'::text")
	const want = "SELECT (SELECT @(0 int4))::int4 WHERE a = (SELECT @(1024 text))::text ::text"
	if err != nil || brief(derived.Query) != want || derived.FirstBucket != 1 || strings.Contains(derived.Query, foldedValue) {
		t.Errorf("got %+v, %v", derived, err)
	}
}

func TestLiftRefuses(t *testing.T) {
	for text, want := range map[string]error{"SELECT $1": ErrUnbound, "SELECT 1; SELECT 2": ErrUnbound, "SELECT '": ErrUnbound} {
		if _, err := newLifter(false, false).Statement(text); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
	l := newLifter(false, false)
	l.buckets = maxBuckets
	if _, err := l.Statement("SELECT 1"); !errors.Is(err, ErrTooLarge) {
		t.Errorf("with every bucket taken, got %v", err)
	}
}

// Whatever a string holds, it comes out as it went in, and the query has nothing of it.
func FuzzLift(f *testing.F) {
	for _, c := range liftCases {
		f.Add(c.text, false)
	}
	f.Add("SELECT pgtags.statement_value(0, NULL::int[]), (1)", true)
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		l := newLifter(escapes, escapes)
		for _, lift := range []func(string) (Lifted, error){l.Statement, l.Derived} {
			if lifted, err := lift(text); err == nil && strings.Contains(lifted.Query, ";") && !strings.ContainsAny(text, `"'$`) {
				t.Errorf("%q gives %q", text, lifted.Query)
			}
		}
		lifted, err := l.Statement("SELECT " + QuoteLiteral(text))
		if err != nil || strings.Contains(lifted.Query, "'") || lifted.Buckets[0] != strings.ReplaceAll(text, "\x01", " ") {
			t.Errorf("%q gives %+v, %v", text, lifted, err)
		}
	})
}
