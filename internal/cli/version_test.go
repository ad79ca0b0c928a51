package cli_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/proxytest"
)

func TestVersionNamesTheBuildModelAndDevice(t *testing.T) {
	path, file := filepath.Join(t.TempDir(), "tiny.pgtags"), proxytest.TinyModel(t, "Cafe")
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, wants := range map[string][]string{
		"--model=":        {runtime.Version(), "model:  starter, ", "OpenStreetMap", "device: cpu ("},
		"--model=" + path: {"model:  " + path, " 1 tags", fmt.Sprintf("%x", sha256.Sum256(file))[:12]},
	} {
		stdout, stderr, code := run(t, "version", "--device=cpu", flag)
		for _, want := range wants {
			if code != 0 || !strings.Contains(stdout, want) {
				t.Errorf("%s: no %q in %q; exit %d, stderr %q", flag, want, stdout, code, stderr)
			}
		}
	}
}
