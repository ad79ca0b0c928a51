//go:build unix

package postgres

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

func TestFailedDownloadGivesTheInstallCommand(t *testing.T) {
	for cause, mirror := range map[string]http.HandlerFunc{
		"404":     http.NotFound,
		"SHA-256": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("not the pinned build")) },
	} {
		server := httptest.NewServer(mirror)
		_, err := download(t.Context(), embedded.DownloadProvider{CacheDir: t.TempDir(), BaseURL: server.URL}, "")
		server.Close()
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "apt-get install postgresql") {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}

func TestSharedDownloadIsOpenToOtherUsers(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "cache")
	dir := filepath.Join(cache, "entry", "postgresql")
	provider := embedded.ProviderFunc(func(context.Context, embedded.BinaryRequest) (*embedded.Installation, error) {
		return &embedded.Installation{Dir: dir, Release: func() error { return nil }}, os.MkdirAll(dir, 0o700)
	})
	found, err := download(t.Context(), provider, cache)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := found.program("initdb"), filepath.Join(dir, "bin", "initdb"); got != want {
		t.Errorf("initdb is %s, want %s", got, want)
	}
	for _, path := range []string{cache, filepath.Dir(dir), dir} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o755 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}
