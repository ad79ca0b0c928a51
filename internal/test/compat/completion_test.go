//go:build compat

package compat

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
)

// Each line is typed into a real shell, with a tab to complete it.
func TestCompletion(t *testing.T) {
	path := "PATH=" + filepath.Dir(stack.Build(t)) + ":/usr/bin:/bin"
	for _, shell := range []struct{ command, setup string }{
		{"bash --norc", "source <(pgtags completion bash)"},
		{"zsh --no-rcs", "bindkey -e; autoload -U compinit; compinit; source <(pgtags completion zsh)"},
		{"fish --no-config", "pgtags completion fish | source"},
	} {
		words := strings.Fields(shell.command)
		t.Run(words[0], func(t *testing.T) {
			home := t.TempDir()
			stack.Check(t, os.WriteFile(filepath.Join(home, "places.csv"), nil, 0o600))
			command := exec.CommandContext(t.Context(), words[0], words[1:]...)
			command.Dir, command.Env = home, []string{path, "HOME=" + home, "TERM=xterm", "LANG=C.UTF-8"}
			terminal, err := pty.Start(command)
			stack.Check(t, err)
			defer terminal.Close()
			go io.Copy(io.Discard, terminal) //nolint:errcheck // It ends with an error when the terminal closes.

			keys, want := shell.setup+"\r", ""
			for typed, completed := range map[string]string{
				"ser":                 "serve",
				"migrate u":           "migrate up",
				"serve --http":        "serve --http-listen",
				"serve --device cu":   "serve --device cuda",
				"serve --device=cu":   "serve --device=cuda",
				"predict pl":          "predict places.csv",
				"evaluate --data pl":  "evaluate --data places.csv",
				"evaluate --data=pla": "evaluate --data=places.csv",
			} {
				// Ctrl-A goes back to turn the completed line into an echo.
				keys += "pgtags " + typed + "\t >>lines\x01echo \r"
				want += "pgtags " + completed + "\n"
			}
			_, err = fmt.Fprint(terminal, keys, "exit\r")
			stack.Check(t, err)
			stack.Check(t, command.Wait())
			if got := readFile(t, filepath.Join(home, "lines")); got != want {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}
