package sql

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var update = flag.Bool("update", false, `rewrite the "derived" part of each file in testdata/derive`)

// A deriveCase is a file with these parts: "derived", the SQL that Derive should write;
// "plan", the result of Explain; and, if a table has a parent, "catalog", the result of the look-up.
type deriveCase struct {
	path string
	*txtar.Archive
}

func deriveCases(t testing.TB) (cases []deriveCase) {
	paths, _ := filepath.Glob("testdata/derive/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, deriveCase{path, archive})
	}
	if len(cases) == 0 {
		t.Fatal("no cases in testdata/derive")
	}
	return cases
}

func (c deriveCase) part(name string) *txtar.File {
	if i := slices.IndexFunc(c.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return &c.Files[i]
	}
	return &txtar.File{}
}

// lineBreaks puts each clause on a line of its own, and changes only white space.
var lineBreaks = strings.NewReplacer("ROWS FROM ", "ROWS FROM ", " FROM ((", " FROM ((\n  ", " FROM ", "\n  FROM ", " WHERE ", "\n  WHERE ", " ORDER BY ", "\n  ORDER BY ",
	" UNION ALL ", "\n  UNION ALL ", " CROSS JOIN ", "\n  CROSS JOIN ", ")) AS sites", "\n)) AS sites")

func TestDerive(t *testing.T) {
	for _, c := range deriveCases(t) {
		selects, err := Dialect{}.Derive(string(c.part("plan").Data), func(string) string { return string(c.part("catalog").Data) })
		if err != nil {
			t.Errorf("%s: %v", c.path, err)
		}
		got := ""
		for _, derived := range selects {
			got += fmt.Sprintf("%s; /* calls per row: %d */\n\n", lineBreaks.Replace(derived.Query), derived.CallsPerRow)
		}
		if *update {
			c.part("derived").Data = []byte(got)
			if err := os.WriteFile(c.path, txtar.Format(c.Archive), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if want := string(c.part("derived").Data); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.path, got, want)
		}
	}
}

// Whatever the plan, what is derived stays one SELECT inside the queries that wrap it, needs nothing
// from the plan, and calls none of the functions, since it runs while one of them waits.
func FuzzDerive(f *testing.F) {
	for _, c := range deriveCases(f) {
		f.Add(string(c.part("plan").Data), "", false)
	}
	// The second argument replaces HOLE, so that the fuzzer can change SQL without breaking the JSON.
	const plan = `[{"Plan":{"Node Type":"Sort","Sort Key":["HOLE"],"Plans":[{"Node Type":"Function Scan","Parent Relationship":"Outer",` +
		`"Function Call":"f(HOLE\n)","Alias":"t","Filter":"HOLE","Output":["best_tag(t.n, HOLE\n, t.a, t.o, NULL::text, NULL::text)"]}]}}]`
	for _, hole := range []string{"t.h", "1; DROP TABLE t", "t.h -- comment", "$1", "(SubPlan 1)", "1) OR (2", `'\'`, "best_tag(t.n)"} {
		f.Add(plan, hole, false)
	}
	f.Fuzz(func(t *testing.T, plan, hole string, escapes bool) {
		quoted, _ := json.Marshal(hole) // any string encodes
		dialect := Dialect{BackslashEscapes: escapes}
		selects, err := dialect.Derive(strings.ReplaceAll(plan, "HOLE", string(quoted[1:len(quoted)-1])), func(string) string { return `["parent"]` })
		if err != nil && len(selects) > 0 || len(selects) > 2 || len(selects) == 2 && selects[0] == selects[1] {
			t.Fatalf("Derive = %v, %v", selects, err)
		}
		for _, derived := range selects {
			list := dialect.lex("(" + derived.Query + ")")
			if len(list) == 0 || list[0].span != len(list)-1 || !list[1].is("select") || list.hasAnywhere(";") || derived.CallsPerRow < 1 {
				t.Fatalf("not one SELECT: %+v", derived)
			}
			for i, token := range list {
				_, isCall := list.callAt(i)
				if isCall && !list.at(i-1).is("as") || token.kind == kindParameter || token.text == "SubPlan" {
					t.Fatalf("%s cannot run apart from the plan: %s", token.text, derived.Query)
				}
			}
		}
	})
}

func TestDeriveGivesUpOnAPlanThatDoublesAtEachStep(t *testing.T) {
	scan := func(relationship string, cte int) string {
		return fmt.Sprintf(`{"Node Type":"CTE Scan","Parent Relationship":%q,"CTE Name":"c%d","Alias":"c"}`, relationship, cte)
	}
	ctes := `{"Node Type":"Seq Scan","Subplan Name":"CTE c0","Alias":"t","Output":["t.n"],"Filter":"t.n = '` + strings.Repeat("x", 100_000) + `'"}`
	for i := range 60 {
		ctes += fmt.Sprintf(`,{"Node Type":"Nested Loop","Join Type":"Inner","Subplan Name":"CTE c%d","Output":["c.n"],"Plans":[%s,%s]}`,
			i+1, scan("Outer", i), scan("Inner", i))
	}
	derived, err := Dialect{}.Derive(`[{"Plan":{"Node Type":"CTE Scan","CTE Name":"c60","Alias":"c",`+
		`"Output":["best_tag(c.n, NULL, NULL, NULL, NULL, NULL)"],"Plans":[`+ctes+`]}}]`, func(string) string { return "" })
	if err != nil || len(derived) > 0 {
		t.Errorf("got %d queries and %v, want none", len(derived), err)
	}
}
