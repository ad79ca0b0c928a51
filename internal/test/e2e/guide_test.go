//go:build unix

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

var rewriteGuides = flag.Bool("rewrite-guides", false, "put the commands' output into the guides, in place of comparing it")

// figures vary with the starter model, and so does the layout of a table around them.
var figures = regexp.MustCompile(`[-+\d.,%\s]+`)

var trailingSpace = regexp.MustCompile(` +\n|\s+$`)

// A guide's commands start with "$ " in console blocks, and their output follows. They run in
// order, on the demo's table, through the proxy as in the demo.
func TestTheCuratingGuide(t *testing.T) {
	const path = "../../../docs/curating.md"
	page, err := os.ReadFile(path)
	check(t, err)
	upstream := pgtest.NewDatabase(t)
	check(t, demo.Load(t.Context(), pgtest.Connect(t, upstream)))
	run := guideShell(t, serve(t, upstream).url)

	var rewritten strings.Builder
	for i, part := range strings.Split(string(page), "```") {
		if i > 0 {
			rewritten.WriteString("```")
		}
		steps := strings.Split(part, "\n$ ")
		if steps[0] != "console" {
			rewritten.WriteString(part)
			continue
		}
		rewritten.WriteString("console\n")
		for _, step := range steps[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			matches := func(got string) bool {
				return strings.TrimSpace(figures.ReplaceAllString(got, " ")) == strings.TrimSpace(figures.ReplaceAllString(shown, " "))
			}
			got := run(command)
			// A busy machine may need longer than the guide sleeps.
			for deadline := time.Now().Add(patience); strings.HasPrefix(command, "sleep") && !*rewriteGuides && !matches(got) && time.Now().Before(deadline); {
				got = run(command)
			}
			if !*rewriteGuides && !matches(got) {
				t.Errorf("%s\n got:\n%s\nwant (see -rewrite-guides):\n%s", command, got, shown)
			}
			rewritten.WriteString("$ " + command + "\n" + got)
		}
	}
	if *rewriteGuides {
		check(t, os.WriteFile(path, []byte(rewritten.String()), 0o600))
	}
}

// guideShell gives a way to run one command. One that ends in & runs in the background.
func guideShell(t *testing.T, url string) (run func(command string) string) {
	folder := t.TempDir()
	self, err := os.Executable()
	check(t, err)
	check(t, os.Symlink(self, filepath.Join(folder, "pgtags")))
	path := strings.Join([]string{folder, filepath.Dir(pgtest.Shared(t).Program("psql")), os.Getenv("PATH")}, ":")
	environment, exports := pgtags(t).Env, ""
	environment = append(environment, "PATH="+path, "DB="+url, "PGCLIENTENCODING=UTF8", "PSQLRC="+os.DevNull)
	return func(command string) string {
		if strings.HasPrefix(command, "export ") {
			exports += command + "\n"
			return ""
		}
		command, background := strings.CutSuffix(command, "&")
		if background {
			command = "exec " + command
		}
		shell := exec.CommandContext(t.Context(), "sh", "-ec", exports+command)
		shell.Dir, shell.Env = folder, environment
		if background {
			check(t, shell.Start())
			t.Cleanup(func() { _ = shell.Wait() }) // the end of the test has killed it
			return ""
		}
		text, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, text)
		}
		return trailingSpace.ReplaceAllString(string(text), "\n")
	}
}
