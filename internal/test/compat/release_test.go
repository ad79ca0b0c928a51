//go:build compat

package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const (
	repository = "../../.."
	nobody     = 65534
)

// It tests the last commit, not the working tree.
func TestRelease(t *testing.T) {
	origin, err := filepath.Abs(repository)
	stack.Check(t, err)
	clone, installs, unpacked := t.TempDir(), pgtest.OpenTempDir(t), pgtest.OpenTempDir(t)
	inClone := func(program string, arguments ...string) string {
		command := exec.CommandContext(t.Context(), program, arguments...)
		command.Dir, command.Env = clone, append(os.Environ(), "GOBIN="+installs, "GOFLAGS=-buildvcs=auto")
		return strings.TrimSpace(output(t, command))
	}
	inClone("git", "clone", "--quiet", "file://"+origin, ".")
	commit := inClone("git", "rev-parse", "HEAD")
	inClone("go", "install", ".")
	inClone("tar", "--extract", "--file", inClone(".ci/release"), "--directory", unpacked, "--strip-components=1")
	stack.Check(t, os.RemoveAll(clone))

	for name, dir := range map[string]string{"go install": installs, "archive": unpacked} {
		t.Run(name, func(t *testing.T) {
			home := pgtest.OpenTempDir(t)
			for command, want := range map[string]string{"version": "commit " + commit, "demo": "| {Bakery"} {
				run := unprivileged(exec.CommandContext(t.Context(), filepath.Join(dir, "pgtags"), command), nobody)
				run.Dir, run.Env = home, []string{"PATH=/usr/bin:/bin", "HOME=" + home}
				if said := output(t, run); !strings.Contains(said, want) {
					t.Errorf("no %q in:\n%s", want, said)
				}
			}
		})
	}

	t.Run("licences", func(t *testing.T) {
		build := output(t, exec.CommandContext(t.Context(), "go", "version", "-m", filepath.Join(unpacked, "pgtags")))
		wanted := []string{"LICENSE", "NOTICE", "licenses/go/LICENSE", "licenses/borders.LICENSE", "licenses/d3.LICENSE", "licenses/github.com/jackc/pgx/v5/LICENSE"}
		for _, module := range regexp.MustCompile(`(?m)^\tdep\t(\S+)`).FindAllStringSubmatch(build, -1) {
			wanted = append(wanted, "licenses/"+module[1])
		}
		for _, name := range wanted {
			if _, err := os.Stat(filepath.Join(unpacked, name)); err != nil {
				t.Error(err)
			}
		}
	})
}

// unprivileged makes root's command run as the given user and group.
func unprivileged(command *exec.Cmd, id uint32) *exec.Cmd {
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	}
	return command
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", filepath.Base(command.Path), err, stdout, &stderr)
	}
	return string(stdout)
}
