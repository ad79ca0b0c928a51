package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/review"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// For a model of inventedPlaces, the first is right, and the next two would gain a tag.
const curatedPlaces = "name,tags\nLumpo 1,Loom\nLumpo 2,Ferry\nVexhall 3,Ferry\n"

func TestReportAndReviewWithOnesOwnModel(t *testing.T) {
	trained, _, _ := train(t, "--data", writePlaces(t, inventedPlaces(1200)))
	data := writePlaces(t, curatedPlaces)

	t.Run("report", func(t *testing.T) {
		for want, source := range map[string][]string{
			"add 2 tags to 2 of 3 places": {"--data", data},
			"add 1 tag to 1 of 1 place":   {"--query", "SELECT 'Lumpo 1' AS name -- private", "--upstream", pgtest.NewDatabase(t).ConnString()},
		} {
			out := filepath.Join(t.TempDir(), "report.html")
			stdout, stderr, code := run(t, append([]string{"report", "--model", trained, "--out", out}, source...)...)
			page, _ := os.ReadFile(out)
			if code != 0 || !strings.Contains(stdout, want) || !strings.Contains(string(page), `"name":"Loom"`) {
				t.Errorf("%v: exit %d, stdout %q, stderr %q", source, code, stdout, stderr)
			}
			if strings.Contains(string(page), source[1]) {
				t.Errorf("the page gives away %s", source[1])
			}
		}
	})

	t.Run("the report has each row's id, or warns that it has none", func(t *testing.T) {
		r, _ := reportOn(t, trained, "name,tags,ID\nLumpo 1,Loom,007\nLumpo 2,Ferry,008\n")
		if !slices.Equal(r.Places.IDs, []string{"008"}) {
			t.Errorf("got %q", r.Places.IDs)
		}
		_, stderr, _ := run(t, "report", "--model", trained, "--data", data, "--out", filepath.Join(t.TempDir(), "report.html"))
		expect(t, stderr, "has no column called id")
	})

	t.Run("a model without a tree groups similar tags", func(t *testing.T) {
		r, _ := reportOn(t, trained, inventedPlaces(30))
		if c := r.Categories; c.HasTree || len(c.Clusters) != 3 || c.Clusters[0].Family != "Like Loom" {
			t.Errorf("got %+v", c)
		}
	})

	t.Run("review", func(t *testing.T) {
		sheet := filepath.Join(t.TempDir(), "review.csv")
		var prompt strings.Builder
		start := []string{"review", "--model", trained, "--data", data, "--sheet", sheet, "--ask"}
		if code := cli.Run(t.Context(), start, cli.Streams{In: strings.NewReader("y\nq\n"), Out: &prompt, Err: &prompt}); code != 0 {
			t.Fatalf("exit %d: %s", code, &prompt)
		}
		if _, stderr, code := run(t, start...); code != 1 || !strings.Contains(stderr, "may hold verdicts") {
			t.Errorf("drawing over a sheet: exit %d, stderr %q", code, stderr)
		}
		stdout, stderr, _ := run(t, "review", "--sheet", sheet, "--json")
		var got review.Result
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Predictions != 3 || got.Errors != 2 || got.Judged != 1 || got.Credit != 1 {
			t.Errorf("got %s, stderr %q", stdout, stderr)
		}
	})

	t.Run("review warns of another vocabulary", func(t *testing.T) {
		for places, want := range map[string]bool{"name,tags\nVexhall 1,Loom\n": false, "name,tags\nVexhall 1,Mill\n": true} {
			_, stderr, code := run(t, "review", "--model", trained, "--data", writePlaces(t, places), "--sheet", filepath.Join(t.TempDir(), "review.csv"))
			if code != 0 || strings.Contains(stderr, "does not know") != want {
				t.Errorf("%q: exit %d, stderr %q", places, code, stderr)
			}
		}
	})
}

// editor changes a file, and then answers yes.
type editor struct{ path, contents string }

func (e editor) Read(buffer []byte) (int, error) {
	return copy(buffer, "y\n"), os.WriteFile(e.path, []byte(e.contents), 0o600)
}

func TestThePromptKeepsVerdictsSavedElsewhere(t *testing.T) {
	const blank = "name,predicted,verdict,key\nLumpo,Loom,,p2-e1-n1-w1-t1of1\n"
	other := editor{writePlaces(t, blank), strings.Replace(blank, ",,", ",no,", 1)}
	var out strings.Builder
	code := cli.Run(t.Context(), []string{"review", "--ask", "--sheet", other.path}, cli.Streams{In: other, Out: &out, Err: &out})
	if kept, _ := os.ReadFile(other.path); code != 1 || string(kept) != other.contents || !strings.Contains(out.String(), "another program") {
		t.Errorf("exit %d, sheet %q, output %q", code, kept, &out)
	}
}

func TestReviewAsksForNoVerdictsOnDeletedRows(t *testing.T) {
	t.Setenv("PGTAGS_THRESHOLD", "0.9")
	sheet := writePlaces(t, "name,predicted,verdict,key\nLumpo,Loom,yes,p4-e2-n1-w1-t1of2\n")
	if stdout, stderr, _ := run(t, "review", "--sheet", sheet); !strings.Contains(stdout, "row was deleted") || strings.Contains(stdout, "--ask") {
		t.Errorf("stdout %q, stderr %q", stdout, stderr)
	}
}

func TestReportAndReviewRefuseBadInput(t *testing.T) {
	data, out := writePlaces(t, curatedPlaces), filepath.Join(t.TempDir(), "out")
	for want, args := range map[string][]string{
		"either --data FILE or --query":     {"report", "--out", out},
		"whole hundredth":                   {"report", "--out", out, "--data", data, "--threshold", "0.505"},
		"overwrite its own data":            {"report", "--out", data, "--data", data},
		"no places to report on":            {"report", "--out", out, "--data", writePlaces(t, "name\n")},
		"place 1 has an id of 1001 bytes":   {"report", "--out", out, "--data", writePlaces(t, "name,id\nLumpo,"+strings.Repeat("x", 1001)+"\n")},
		"there is no sheet":                 {"review", "--sheet", out},
		`has no column "predicted"`:         {"review", "--sheet", data},
		"nothing to review":                 {"review", "--sheet", out, "--data", writePlaces(t, "name,tags\nBank,Bank\n")},
		"--sample must be from 1":           {"review", "--sheet", out, "--data", data, "--sample", "0"},
		"--sample cannot change a sheet":    {"review", "--sheet", out, "--sample", "400"},
		"--threshold cannot change a sheet": {"review", "--sheet", out, "--threshold", "0.9"},
		"--ask needs standard input":        {"review", "--sheet", out, "--data", "-", "--ask"},
	} {
		if _, stderr, code := run(t, args...); code == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%v: exit %d, stderr %q, want %q", args, code, stderr, want)
		}
		if _, err := os.Stat(out); err == nil {
			t.Fatalf("%v left a file", args)
		}
	}
}
