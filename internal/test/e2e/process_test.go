//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const patience = time.Minute

// actAsCommand turns the test binary into pgtags. A binary built apart would hide changes
// to the product from the test cache, and its data races from -race.
const actAsCommand = "E2E_ACT_AS_PGTAGS"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		os.Exit(cli.Main())
	}
	pgtest.Main(m)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

// pgtags ignores the developer's own PGTAGS_* variables, but for the choice of Postgres.
func pgtags(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "PGTAGS_") && !strings.HasPrefix(variable, "PGTAGS_POSTGRES_BIN=")
	})
	cmd.Env = append(cmd.Env, actAsCommand+"=1")
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", filepath.Base(cmd.Path), err, stdout, &stderr)
	}
	return string(stdout)
}

// A screen collects a running program's output. It is safe for concurrent use.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await returns the last group of the pattern's first match.
func (s *screen) await(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	eventually(t, "the output has "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(s.String())
		return match != nil
	})
	return match[len(match)-1]
}

func newScreen(t *testing.T) *screen {
	t.Helper()
	s := &screen{}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s)
		}
	})
	return s
}

// A server is a running `pgtags serve`.
type server struct {
	*exec.Cmd
	log *screen

	// url is the upstream URL with the proxy's address.
	url string
}

func serve(t *testing.T, upstream *pgx.ConnConfig, flags ...string) *server {
	t.Helper()
	base := []string{"serve", "--migrate", "--listen", "127.0.0.1:0", "--log-format", "json"}
	s := &server{Cmd: pgtags(t, append(base, flags...)...), log: newScreen(t)}
	s.Env = append(s.Env, "PGTAGS_UPSTREAM="+upstream.ConnString())
	s.Stderr = s.log
	check(t, s.Start())
	t.Cleanup(func() { _ = s.Wait() }) // The end of the test kills it, unless it has exited.
	address := s.log.await(t, `"msg":"serving","address":"(.*?)"`)
	s.url = strings.Replace(upstream.ConnString(), fmt.Sprintf("%s:%d", upstream.Host, upstream.Port), address, 1)
	return s
}

func (s *server) terminate(t *testing.T) {
	t.Helper()
	check(t, s.Process.Signal(syscall.SIGTERM))
	s.log.await(t, `"msg":"draining"`)
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(url)
	check(t, err)
	return pgtest.Connect(t, config)
}
