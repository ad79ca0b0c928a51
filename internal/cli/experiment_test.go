package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/experiment"
)

func TestExperimentResumes(t *testing.T) {
	data, dir := writePlaces(t, inventedPlaces(300)), filepath.Join(t.TempDir(), "runs")
	try := func(args ...string) (stdout, stderr string, code int) {
		return run(t, append([]string{"experiment", "--data", data, "--dir", dir, "--arch", "default,brknna", "--baseline", "brknna"}, args...)...)
	}
	stdout, stderr, code := try("--runs", "1")
	if code != 0 || !strings.Contains(stdout, "210, 60 and 30 rows") || !strings.Contains(stdout, "gain most over brknna") {
		t.Fatalf("exit %d, stderr %s, stdout %s", code, stderr, stdout)
	}
	stdout, stderr, _ = try("--runs", "2")
	if strings.Count(stderr, "run ") != 1 || !strings.Contains(stderr, "run default.2") || !strings.Contains(stdout, "100.00 ± 0.00") {
		t.Errorf("stderr %s, stdout %s", stderr, stdout)
	}

	stdout, stderr, _ = run(t, "experiment", "tables", "--dir", dir, "--json")
	var tables experiment.Tables
	if err := json.Unmarshal([]byte(stdout), &tables); err != nil || len(tables.Rows) != 2 || tables.Rows[0].Runs+tables.Rows[1].Runs != 3 {
		t.Errorf("got %+v, %v, stderr %s", tables, err, stderr)
	}

	for flag, want := range map[string]string{
		"--seed=2": "another split", "--train-rows=100": "another split", "--epochs=3": "other settings",
		"--arch=forest": "no architecture", "--dev=x": "--test",
	} {
		if _, stderr, code := try(flag); code == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, stderr %s", flag, code, stderr)
		}
	}
}

func TestSplitFilesGiveTheSameExperiment(t *testing.T) {
	original := inventedPlaces(100) + "=1+1,,-1.5,2,{}\n"
	data, dir := writePlaces(t, original+"Not labelled yet,,,,\n"), t.TempDir()
	stdout, stderr, code := run(t, "experiment", "split", "--data", data, "--dir", dir)
	if code != 0 || !strings.Contains(stdout, "Left out 1 row") {
		t.Fatalf("exit %d, stderr %s, stdout %s", code, stderr, stdout)
	}
	part := func(name string) string { return filepath.Join(dir, name+".csv") }
	lines := func(text string) []string { return slices.Compact(slices.Sorted(strings.Lines(text))) }
	written := string(slices.Concat(readBytes(t, part("train")), readBytes(t, part("dev")), readBytes(t, part("test"))))
	// The formula gets a mark, and so the files get the column that says so.
	want := strings.NewReplacer("=1+1", "'=1+1", "tags\n", "tags,predicted\n", "\n", ",\n").Replace(original)
	if !slices.Equal(lines(written), lines(want)) {
		t.Errorf("the rows changed:\n%s", written)
	}

	// The second finds its run done only if the parts are the same.
	for i, args := range [][]string{{"--data", data}, {"--data", part("train"), "--dev", part("dev"), "--test", part("test")}} {
		_, stderr, code := run(t, append([]string{"experiment", "--dir", dir, "--arch", "brknna"}, args...)...)
		if code != 0 || strings.Contains(stderr, "run brknna.1") != (i == 0) {
			t.Errorf("%q: exit %d, stderr %s", args, code, stderr)
		}
	}

	if err := os.Remove(part("train")); err != nil {
		t.Fatal(err)
	}
	_, stderr, code = run(t, "experiment", "split", "--data", data, "--dir", dir)
	if _, err := os.Stat(part("train")); code != 1 || !strings.Contains(stderr, "dev.csv") || err == nil {
		t.Errorf("over old files: exit %d, stderr %s, train.csv: %v", code, stderr, err)
	}
}
