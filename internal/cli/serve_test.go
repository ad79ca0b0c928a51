package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestServeChangesNothingUnasked(t *testing.T) {
	url := pgtest.NewDatabase(t).ConnString()
	if _, stderr, code := run(t, "serve", "--upstream", url); code != 1 || !strings.Contains(stderr, "pgtags migrate up") {
		t.Errorf("exit %d: %s", code, stderr)
	}
	if stdout, _, _ := run(t, "migrate", "version", "--upstream", url); !strings.HasPrefix(stdout, "installed: 0\n") {
		t.Errorf("afterwards: %s", stdout)
	}
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	damaged := filepath.Join(t.TempDir(), "damaged.model")
	if err := os.WriteFile(damaged, []byte("not a model"), 0o600); err != nil {
		t.Fatal(err)
	}
	taken := pgtest.Shared(t).Addr()
	base := []string{"serve", "--migrate", "--listen", "127.0.0.1:0", "--upstream", pgtest.NewDatabase(t).ConnString()}
	for _, c := range []struct {
		flags, want string
		code        int
	}{
		{"--model " + damaged, damaged, 1},
		{"--listen " + taken, taken, 1},
		{"--http-listen " + taken, "--http-listen", 1},
		{"--tls-cert missing.pem --tls-key missing.pem", "missing.pem", 1},
		{"--tls-cert missing.pem", "--tls-key", 2},
		{"--max-connections 0", "--max-connections", 2},
		{"--handshake-timeout 5", "--handshake-timeout", 2},
		{"--log-level loud", "--log-level", 2},
		{"--device abacus", "--device", 2},
	} {
		if _, stderr, code := run(t, append(base, strings.Fields(c.flags)...)...); code != c.code || !strings.Contains(stderr, c.want) {
			t.Errorf("%s: exit %d: %s", c.flags, code, stderr)
		}
	}
}

func TestEveryFlagHasAVariableAndIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	flag := regexp.MustCompile(`(?m)^ {2,6}(--[a-z-]+)`)
	for _, command := range []string{"demo", "serve", "migrate up", "migrate down"} {
		help, _, _ := run(t, append(strings.Fields(command), "--help")...)
		flags := flag.FindAllStringSubmatch(help, -1)
		if len(flags) < 2 {
			t.Errorf("%s: no flags in %s", command, help)
		}
		for _, match := range flags {
			name := match[1]
			variable := "$PGTAGS_" + strings.ToUpper(strings.ReplaceAll(name[2:], "-", "_"))
			if name != "--version" && !strings.Contains(help, variable) {
				t.Errorf("%s %s has no %s", command, name, variable)
			}
			if !strings.Contains(string(manual), "`"+name) {
				t.Errorf("%s %s is not in the manual", command, name)
			}
		}
	}
}
