package sql_test

import (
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
	"SELECT best_tag(n, h, a, o, model => $1)":          0,
	"SELECT best_tag(n, h, a, o, c, 'v1')":              0,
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
	"SELECT * FROM (SELECT F) q":                        0,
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

func withCalls(text string) string {
	var out strings.Builder
	for i, r := range text {
		if r == 'F' && !strings.HasPrefix(text[i:], "FROM") {
			out.WriteString("complete_tags(n, h, a, o)")
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func TestPlanStreamTakesOnlyUnseenOutputColumns(t *testing.T) {
	for text, want := range streamCases {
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
	for text := range streamCases {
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
