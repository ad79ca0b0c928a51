package hours_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/vectorize/hours"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type testCase struct{ text, want string }

func readCases(t testing.TB, name string) []testCase {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	var cases []testCase
	var want string
	for line := range strings.SplitSeq(string(content), "\n") {
		if text, indented := strings.CutPrefix(line, "\t"); indented {
			cases = append(cases, testCase{strings.ReplaceAll(text, `\n`, "\n"), want})
		} else {
			want = line
		}
	}
	return cases
}

func (c testCase) check(t *testing.T) {
	t.Helper()
	got := "unreadable"
	if week := new(hours.Week); hours.Parse(c.text, week) {
		got = week.String()
	}
	if got != c.want {
		t.Errorf("%.300s gives %q, want %q", c.text, got, c.want)
	}
}

func TestCases(t *testing.T) {
	for _, name := range []string{"english", "languages", "minutes", "json"} {
		for _, c := range readCases(t, name) {
			c.check(t)
		}
	}
}

func TestJSONReadsAsPostgresPrintsIt(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	for _, c := range readCases(t, "json") {
		if !json.Valid([]byte(c.text)) {
			continue
		}
		var printed, pretty string
		err := conn.QueryRow(t.Context(), "SELECT $1::text::jsonb::text, jsonb_pretty($1::text::jsonb)", c.text).Scan(&printed, &pretty)
		if err != nil {
			t.Fatal(err)
		}
		testCase{printed, c.want}.check(t)
		testCase{pretty, c.want}.check(t)
	}
}

func TestEveryDashAndSpace(t *testing.T) {
	for _, dash := range "-‐‑‒–—―−﹘﹣－~～〜" {
		for _, space := range " \t\u00a0\u2002\u2007\u2009\u200a\u200b\u200e\u202f\u2060\u3000\ufeff" {
			text := strings.NewReplacer("-", string(dash), " ", string(space)).Replace(" Mon - Fri 9 AM - 5 PM ")
			testCase{text, "Mo-Fr 09:00-17:00"}.check(t)
		}
	}
}

func TestLimits(t *testing.T) {
	padded := func(size int) string { return "24/7" + strings.Repeat(";", size-len("24/7")) }
	nested := func(depth int) string {
		return strings.Repeat(`{"hours":`, depth-1) + `"24/7"` + strings.Repeat("}", depth-1)
	}
	for _, c := range []testCase{
		{padded(64 << 10), "24/7"},
		{padded(64<<10 + 1), "unreadable"},
		{nested(12), "24/7"},
		{nested(13), "unreadable"},
		{strings.Repeat("[", 32<<10) + strings.Repeat("]", 32<<10), "unreadable"},
		{`{"Mo":` + strings.Repeat("[", 30<<10) + strings.Repeat("]", 30<<10) + "}", "unreadable"},
	} {
		c.check(t)
	}
}

func FuzzParseJSON(f *testing.F) {
	for _, c := range readCases(f, "json") {
		f.Add(c.text)
	}
	f.Fuzz(checkAnyText)
}
