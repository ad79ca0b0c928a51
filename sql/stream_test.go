package sql_test

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pgtags/pgtags/sql"
)

const marker = "MARKER"

func streamedCalls(dialect sql.Dialect, text string) int {
	stream := dialect.PlanStream(text, sql.Receiver{Marker: marker})
	if stream == nil {
		return 0
	}
	return strings.Count(stream.Text, "ELSE pgtags.stream_")
}

// In these statements F stands for a call.
var streamCases = map[string]int{
	"SELECT F": 1,
	"select name, F AS tags, F b FROM places;":       2,
	"/* a /* nested */ comment */ SELECT F -- tail":  1,
	`SELECT PUBLIC . "complete_tags"(name => n)`:     1,
	"SELECT best_tag(lower(n), h, $1, $2)":           1,
	"SELECT best_tag(model, h, a, o, model := NULL)": 1,
	"WITH p AS (SELECT * FROM t) SELECT F FROM p":    1,
	"SELECT F FROM t WHERE a IS DISTINCT FROM b":     1,
	"SELECT F FROM t ORDER BY name DESC LIMIT 10":    1,
	"SELECT t.from, 1 AS from, F FROM t":             1,
	"SELECT F a, F b FROM t ORDER BY (A)":            1,
	"SELECT $q$ ; $q$, E'\\' F', F":                  1,

	"SELECT 'F', $$F$$ /* , F */ -- , F":                0,
	"SELECT E'a'\n'\\', F, '":                           0,
	"SELECT other.F":                                    0,
	`SELECT "COMPLETE_TAGS"(n, h, a, o)`:                0,
	"SELECT F[1], F::text, F || x, F ISNULL, (F)":       0,
	"SELECT tag_scores(n, h, a, o)":                     0,
	"SELECT complete_tags(unnest(n), h, a, o)":          0,
	"SELECT best_tag(ALL n, h, a, o), best_tag(*)":      0,
	"SELECT DISTINCT n, F FROM t":                       0,
	"SELECT F FROM t GROUP BY n":                        0,
	"SELECT n, F FROM t ORDER BY 2":                     0,
	"SELECT F FROM t ORDER BY complete_tags":            0,
	`SELECT F tags FROM t ORDER BY U&"t\0061gs"`:        0,
	"SELECT F UNION SELECT F":                           0,
	"SELECT F AS as UNION SELECT NULL":                  0,
	"SELECT F FROM t WHERE t.as UNION SELECT NULL":      0,
	"SELECT F FROM t WHERE x = 1. UNION SELECT NULL":    0,
	"SELECT n FROM t, F":                                0,
	"SELECT n AS as FROM t, F":                          0,
	"SELECT F INTO copy FROM t":                         0,
	"WITH x AS (DELETE FROM t RETURNING *) SELECT F":    0,
	"CREATE VIEW v AS SELECT F":                         0,
	"EXPLAIN SELECT F":                                  0,
	"SELECT F" + strings.Repeat(", F", 3000):            0,
	"SELECT F; SELECT F":                                0,
	"SELECT F FROM (":                                   0,
	strings.Repeat("(", 100_000) + "SELECT F":           0,
	"SELECT F, " + strings.Repeat("1+", 100_000) + "1":  1,
	"SELECT F, " + strings.Repeat("as ", 100_000) + "x": 1,
}

var wrapperCases = map[string]int{
	"SELECT best_tag(n, model => $1), best_tag(n, h, a, o, c, 'v1') FROM t": 2,
	"SELECT * FROM (SELECT F) q":                                                   1,
	"SELECT * FROM ((SELECT F))":                                                   1,
	"SELECT q.*, 1 FROM (SELECT F a FROM t) AS q WHERE id < 5 LIMIT 3":             1,
	`SELECT "q"."a" AS "b", "q"."n" FROM (SELECT F a, 1 + 1 AS "n") "q"`:           1,
	"SELECT a FROM (SELECT F a, F b, F c) q WHERE c IS NULL":                       1,
	"SELECT r.b FROM (SELECT * FROM (SELECT F b, t.id FROM t) q) r WHERE r.id = 1": 1,
	"SELECT F, z FROM (SELECT F AS z FROM t) q ORDER BY n":                         2,

	"SELECT count(*) FROM (SELECT F) q":                                                                          0,
	"SELECT a, a[1] FROM (SELECT F a) q":                                                                         0,
	"SELECT a, NOT a FROM (SELECT F a) q":                                                                        0,
	"SELECT a, a ISNULL FROM (SELECT F a) q":                                                                     0,
	"SELECT a, (SELECT a) FROM (SELECT F a) q":                                                                   0,
	"SELECT * FROM (SELECT F a) q WHERE A IS NULL":                                                               0,
	"SELECT * FROM (SELECT F a) q ORDER BY 1":                                                                    0,
	"SELECT a AS b FROM (SELECT F a) q ORDER BY b":                                                               0,
	"SELECT a, a AS b FROM (SELECT F a) q ORDER BY b":                                                            0,
	"SELECT * FROM (SELECT F a ORDER BY a) q":                                                                    0,
	"SELECT DISTINCT * FROM (SELECT F a) q":                                                                      0,
	"SELECT a, q FROM (SELECT F a) q":                                                                            0,
	"SELECT a, to_json(q.*) FROM (SELECT F a) q":                                                                 0,
	"SELECT a, (q).* FROM (SELECT F a) q":                                                                        0,
	"SELECT a, q.to_json FROM (SELECT *, F a FROM t) q":                                                          0,
	"SELECT a FROM (SELECT F a) q WHERE q IS NULL":                                                               0,
	"SELECT * FROM (SELECT F a) q (b) WHERE b IS NULL":                                                           0,
	"SELECT * FROM (SELECT F a) q NATURAL JOIN t":                                                                0,
	"SELECT * FROM (SELECT F a) q, unnest(a)":                                                                    0,
	"SELECT * FROM (SELECT F a UNION ALL SELECT NULL) q":                                                         0,
	"SELECT b FROM (SELECT ALL *, a AS b FROM (SELECT F a) q) r WHERE a IS NULL":                                 0,
	"SELECT b FROM (SELECT *, a AS b FROM (SELECT F a) q) r WHERE a IS NULL":                                     0,
	"SELECT * FROM (SELECT a AS b FROM (SELECT F a) q) r WHERE b IS NULL":                                        0,
	"SELECT * FROM (SELECT F é) q WHERE É IS NULL":                                                               0,
	"SELECT * FROM (SELECT F " + strings.Repeat("a", 63) + "b) q WHERE " + strings.Repeat("a", 63) + "c IS NULL": 0,
	strings.Repeat("SELECT * FROM (", 20_000) + "SELECT F" + strings.Repeat(") q", 20_000):                       0,

	"COPY (SELECT F) TO STDOUT":                                           1,
	"COPY ( SELECT * FROM (SELECT F) q ) TO STDOUT WITH csv HEADER":       1,
	"COPY (SELECT F) TO STDOUT (FORMAT csv, HEADER true, DELIMITER ';');": 1,
	"COPY (SELECT F) TO '/tmp/stdout'":                                    0,
	"COPY (SELECT F) TO PROGRAM 'cat'":                                    0,
	"COPY (SELECT F) TO STDOUT (FORMAT binary)":                           0,
	"COPY (SELECT F) TO STDOUT (DELIMITER 'a')":                           0,
	"COPY (SELECT F) TO STDOUT (NULL ',')":                                0,
	"COPY (SELECT F) TO STDOUT (FORMAT csv, FORCE_QUOTE *)":               0,
	"COPY (SELECT F) TO STDOUT (ENCODING 'LATIN1')":                       0,
	"COPY (SELECT F) TO":                                                  0,
	"COPY (UPDATE t SET n = 1 RETURNING F) TO STDOUT":                     0,
}

func allStreamCases() map[string]int {
	all := maps.Clone(streamCases)
	maps.Copy(all, wrapperCases)
	return all
}

func withCalls(text string) string {
	var out strings.Builder
	for i, r := range text {
		if r == 'F' && !strings.HasPrefix(text[i:], "FROM") && !strings.HasPrefix(text[i:], "FOR") {
			out.WriteString("complete_tags(n, h, a, o)")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func TestPlanStreamTakesOnlyUnseenOutputColumns(t *testing.T) {
	for text, want := range allStreamCases() {
		if got := streamedCalls(sql.Dialect{}, withCalls(text)); got != want {
			t.Errorf("%.80s: %d calls streamed, want %d", text, got, want)
		}
	}
}

func TestPlanStreamFollowsTheSessionsStrings(t *testing.T) {
	text := withCalls(`SELECT '\', F, '\'`)
	if got := streamedCalls(sql.Dialect{}, text); got != 1 {
		t.Errorf("standard strings: %d calls streamed, want 1", got)
	}
	if got := streamedCalls(sql.Dialect{BackslashEscapes: true}, text); got != 0 {
		t.Errorf("backslash escapes: %d calls streamed, want 0", got)
	}
}

// A rewrite only inserts: each character of the original must be where Position says.
func FuzzPlanStream(f *testing.F) {
	for text := range allStreamCases() {
		if len(text) < 1000 {
			f.Add(withCalls(text), false)
		}
	}
	f.Add("SELECT 'é', complete_tags('居酒屋', h, a, o), best_tag(n, h, a, o) AS ü FROM nowhere", true)
	f.Fuzz(func(t *testing.T, text string, escapes bool) {
		stream := sql.Dialect{BackslashEscapes: escapes}.PlanStream(text, sql.Receiver{Marker: marker})
		if stream == nil || !utf8.ValidString(text) {
			return
		}
		if !sql.Mentions([]byte(text)) {
			t.Error("Mentions misses a statement that streams")
		}
		original := []rune(text)
		recovered := make([]rune, len(original)+1)
		for i, r := range []rune(stream.Text) {
			recovered[stream.Position(i+1)-1] = r
		}
		if got := string(recovered[:len(original)]); got != text {
			t.Errorf("positions recover %q", got)
		}
	})
}
