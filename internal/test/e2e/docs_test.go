//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// notRun marks the block on the next line as one that cannot run, and says why.
var notRun = regexp.MustCompile(`^<!-- not run: \S.* -->$`)

// wantNotRun is how many blocks have that mark, so that none gains it unnoticed.
const wantNotRun = 3

// Each page's examples run in order, in one psql session on the demo's table.
func TestSQLExamplesInTheDocs(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../../docs/*.md")
	check(t, err)
	internals, err := filepath.Glob("../../../docs/internals/*.md")
	check(t, err)
	var run, marked int
	for _, path := range append(append(pages, internals...), "../../../README.md") {
		page, err := os.ReadFile(path)
		check(t, err)
		found := findExamples(string(page))
		run, marked = run+found.run, marked+found.marked
		if found.run > 0 {
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				runExamples(t, found.script)
			})
		}
	}
	if run == 0 || marked != wantNotRun {
		t.Errorf("%d blocks run and %d are marked as not run, want some and %d", run, marked, wantNotRun)
	}
}

type examples struct {
	script      string // has the page's line numbers, for psql's errors
	run, marked int
}

func findExamples(page string) (found examples) {
	lines := strings.Split(page, "\n")
	script := make([]string, len(lines))
	inside := false
	for i, line := range lines {
		switch fence := strings.TrimSpace(line); {
		case inside && fence == "```":
			inside, script[i] = false, ";"
		case inside:
			script[i] = line
		case !strings.HasPrefix(strings.ToLower(fence), "```sql"):
		case i > 0 && notRun.MatchString(strings.TrimSpace(lines[i-1])):
			found.marked++
		default:
			inside = true
			found.run++
		}
	}
	found.script = strings.Join(script, "\n")
	return found
}

// Roles outlive a database, so each page has a server of its own.
func runExamples(t *testing.T, script string) {
	cluster := pgtest.NewServer(t, postgres.Options{})
	pgtest.Exec(t, connect(t, cluster.URL("postgres")), "CREATE DATABASE places")
	upstream := pgtest.Config(t, cluster, "places")
	check(t, demo.Load(t.Context(), pgtest.Connect(t, upstream)))

	psql := exec.CommandContext(t.Context(), cluster.Program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=-", serve(t, upstream).url)
	psql.Dir, psql.Stdin = t.TempDir(), strings.NewReader(script)
	psql.Env = append(os.Environ(), "PGCLIENTENCODING=UTF8")
	var messages strings.Builder
	psql.Stderr = &messages
	if err := psql.Run(); err != nil {
		t.Errorf("psql: %v\n%s", err, &messages)
	}
}

func TestFindExamples(t *testing.T) {
	const page = "Text\n```sql\nSELECT 1\n```\n```sh\nls\n```\n<!-- not run: needs PostGIS -->\n```sql\nSELECT 2\n```\n  ```SQL\n  SELECT 3;\n  ```"
	want := examples{script: "\n\nSELECT 1\n;\n\n\n\n\n\n\n\n\n  SELECT 3;\n;", run: 2, marked: 1}
	if got := findExamples(page); got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}
