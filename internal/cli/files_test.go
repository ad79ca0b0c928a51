package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPredictReadsSeveralFilesInAnEncoding(t *testing.T) {
	paths := []string{filepath.Join(t.TempDir(), "a,1.csv"), filepath.Join(t.TempDir(), "b.csv")}
	for _, path := range paths {
		if err := os.WriteFile(path, []byte("name;hours;at\nCaf\xe9 Invented;;12.5, 41.9\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	stdout, stderr, code := run(t, "predict", "--encoding", "windows-1252", "--column", "lonlat=at", paths[0], paths[1])
	if code != 0 || stderr != "" || strings.Count(stdout, "\nCafé Invented,") != 2 {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
	if _, stderr, code = run(t, "predict", "--encoding", "klingon", paths[0]); code == 0 || !strings.Contains(stderr, "is not an encoding") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
