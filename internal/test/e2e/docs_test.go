//go:build unix

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const root = "../../.."

var update = flag.Bool("update", false, "write the examples' output and the generated lists into the docs, in place of comparing them")

// wantNotRun is how many blocks are marked as not run, so that none gains the mark unnoticed.
const wantNotRun = 10

// needsPostGIS is the page that is followed only under the build tag postgis.
const needsPostGIS = "docs/openstreetmap.md"

// showsFailure lets a command fail, if that is what its page shows.
var showsFailure = regexp.MustCompile(`(?m)^(ERROR: |pgtags: )`)

// readPages gives the lines of each page of the docs, by its path from the root.
func readPages(t *testing.T) map[string][]string {
	t.Helper()
	pages := map[string][]string{}
	for _, pattern := range []string{"*.md", "bench/*.md", "docs/*.md", "docs/internals/*.md"} {
		paths, err := filepath.Glob(root + "/" + pattern)
		check(t, err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check(t, err)
			pages[strings.TrimPrefix(path, root+"/")] = strings.Split(string(text), "\n")
		}
	}
	return pages
}

func writePage(t *testing.T, path string, lines []string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(root, path), []byte(strings.Join(lines, "\n")), 0o600))
}

// docs/internals/testing.md says how to write an example.
func TestDocsExamples(t *testing.T) {
	t.Parallel()
	var run, notRun int
	for path, lines := range readPages(t) {
		for _, b := range findBlocks(lines) {
			if b.mark == "not run" {
				notRun++
			} else if b.language == "sh" && (path == "README.md" || filepath.Dir(path) == "docs") {
				t.Errorf("%s:%d: make this a console block, or say why it is not run", path, b.from)
			}
		}
		if len(findExamples(lines)) > 0 && path != needsPostGIS {
			run++
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				followPage(t, path, lines)
			})
		}
	}
	if run == 0 || notRun != wantNotRun {
		t.Errorf("%d pages run and %d blocks are marked as not run, want some and %d", run, notRun, wantNotRun)
	}
}

// followPage runs a page's examples in order.
func followPage(t *testing.T, path string, lines []string) {
	var current []string
	terminal, copied := newTerminal(t), 0
	for _, e := range findExamples(lines) {
		shown := strings.Join(lines[e.from:e.to], "\n")
		got, err := terminal.run(e)
		if strings.HasPrefix(e.text, "sleep") { // A busy machine may need longer than the page sleeps.
			deadline := time.Now().Add(patience)
			if *update { // The shown output may never come.
				deadline = time.Now().Add(patience / 6)
			}
			for (err != nil || !e.same(shown, got)) && time.Now().Before(deadline) {
				got, err = terminal.run(e)
			}
		}
		switch {
		case err != nil && !showsFailure.MatchString(shown):
			t.Fatalf("%s:%d: %s\n%v\n%s", path, e.line, e.text, err, got)
		case e.to == 0 || e.same(shown, got):
		case *update:
			current, copied = append(current, lines[copied:e.from]...), e.to
			if got != "" {
				current = append(current, got)
			}
		default:
			t.Errorf("%s:%d: %s\nprints:\n%s\nbut the page shows (see -update):\n%s", path, e.line, e.text, got, shown)
		}
	}
	if current != nil {
		writePage(t, path, append(current, lines[copied:]...))
	}
}
