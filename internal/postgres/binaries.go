package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// BinVariable names the environment variable that selects a directory of Postgres programs.
const BinVariable = "PGTAGS_POSTGRES_BIN"

// pgtags supports oldestSupported, but some tests need oldestMajor, so an older one must be chosen by hand.
const oldestSupported, oldestMajor = 14, 15

// rootCacheDir holds root's download: Postgres runs as nobody, who cannot enter root's home.
const rootCacheDir = "/var/cache/pgtags"

const installHint = `Install Postgres with one of these, or set ` + BinVariable + ` to the directory that holds initdb:
  sudo apt-get install postgresql        (Debian, Ubuntu)
  sudo dnf install postgresql-server     (Fedora, RHEL)
  brew install postgresql@18             (macOS)`

// packageDirs are where package managers keep the server's programs off the PATH.
var packageDirs = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// binaries is a Postgres installation, which stays in place until release.
type binaries struct {
	dir     string
	release func() error
}

func installedIn(dir string) *binaries {
	return &binaries{dir: dir, release: func() error { return nil }}
}

func (b *binaries) program(name string) string {
	return filepath.Join(b.dir, name)
}

func findBinaries(ctx context.Context, onDownload func()) (*binaries, error) {
	if chosen := os.Getenv(BinVariable); chosen != "" {
		dir, err := filepath.Abs(chosen)
		if err != nil || majorVersion(ctx, dir) < oldestSupported {
			return nil, fmt.Errorf("%s=%s holds no Postgres server of version %d or later", BinVariable, chosen, oldestSupported)
		}
		return installedIn(dir), nil
	}
	if dir := newestInstalled(ctx); dir != "" {
		return installedIn(dir), nil
	}
	if onDownload != nil {
		onDownload()
	}
	var provider embedded.DownloadProvider
	if os.Geteuid() == 0 {
		provider.CacheDir = rootCacheDir
	}
	return download(ctx, provider, provider.CacheDir)
}

func newestInstalled(ctx context.Context) string {
	var candidates []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if target, err := filepath.EvalSymlinks(initdb); err == nil {
			candidates = append(candidates, filepath.Dir(target))
		}
	}
	for _, pattern := range packageDirs {
		matches, _ := filepath.Glob(pattern) // Only a malformed pattern is an error.
		candidates = append(candidates, matches...)
	}
	best, bestMajor := "", oldestMajor-1
	for _, dir := range candidates {
		if major := majorVersion(ctx, dir); major > bestMajor {
			best, bestMajor = dir, major
		}
	}
	return best
}

// majorVersion is 0 for a directory with no server, such as that of a client package.
func majorVersion(ctx context.Context, dir string) int {
	output, err := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	match := versionPattern.FindSubmatch(output)
	if err != nil || match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1])) // The pattern admits only digits.
	return major
}

// download fetches a build whose checksum the library pins, unless it is cached. The
// library makes its directories private, so those within sharedCache, if given, are opened.
func download(ctx context.Context, provider embedded.BinaryProvider, sharedCache string) (*binaries, error) {
	installation, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: embedded.V18, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return nil, fmt.Errorf("no Postgres %d or later is installed, and downloading one failed: %w\n%s", oldestMajor, err, installHint)
	}
	for dir := installation.Dir; sharedCache != "" && strings.HasPrefix(dir, sharedCache); dir = filepath.Dir(dir) {
		if err := os.Chmod(dir, 0o755); err != nil {
			return nil, errors.Join(err, installation.Release())
		}
	}
	return &binaries{dir: filepath.Join(installation.Dir, "bin"), release: sync.OnceValue(installation.Release)}, nil
}
