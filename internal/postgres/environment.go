package postgres

import (
	"os"
	"path/filepath"
	"strings"
)

// IgnoreEnvironment unsets this process's libpq variables, such as PGOPTIONS. They are
// meant for the user's own server, and pgx would apply them to a private one too.
func IgnoreEnvironment() {
	for _, variable := range os.Environ() {
		if isLibpqVariable(variable) {
			name, _, _ := strings.Cut(variable, "=")
			_ = os.Unsetenv(name) // The name is valid, since it was set.
		}
	}
}

func isLibpqVariable(variable string) bool {
	return strings.HasPrefix(variable, "PG") && !strings.HasPrefix(variable, "PGTAGS_")
}

// tempDir is TMPDIR, unless Postgres runs under another account and could not reach it.
func tempDir(as *account) string {
	const othersMayEnter = 0o001
	preferred, err := filepath.Abs(os.TempDir())
	if as == nil || err != nil {
		return os.TempDir()
	}
	for dir := preferred; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&othersMayEnter == 0 {
			return "/tmp"
		}
	}
	return preferred
}
