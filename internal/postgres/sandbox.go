package postgres

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const outputFile = "output.log"

// janitorScript cleans up from outside, since a killed program cannot. The janitor leads
// the process group of every program in the sandbox. Its standard input ends when the
// owner closes it or dies; descriptor 3 ends when the last of those programs has exited.
// SIGQUIT is Postgres's immediate shutdown, which still frees its shared memory.
const janitorScript = `trap '' HUP INT QUIT TERM; read -r _; kill -s QUIT 0; read -r _ <&3; rm -rf -- "$1"`

// A sandbox is a temporary directory and the programs that run in it, none of which
// outlives this process.
type sandbox struct {
	root    *os.Root
	account *account // nil for our own
	janitor *exec.Cmd
	tenancy *os.File // inherited by every program; the janitor's descriptor 3
	close   func() error
}

// An account is the operating-system user that Postgres runs as in place of root.
type account struct{ uid, gid int }

// A process is a program in a sandbox. Its err is set once done is closed.
type process struct {
	*os.Process
	done chan struct{}
	err  error
}

func newSandbox() (*sandbox, error) {
	account, err := unprivilegedAccount()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(tempDir(account), "pgtags-postgres-")
	if err != nil {
		return nil, fmt.Errorf("create a directory for Postgres: %w", err)
	}
	box := &sandbox{account: account}
	box.root, err = os.OpenRoot(dir)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	if err := box.startJanitor(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the clean-up process: %w", err), box.root.Close(), os.Remove(dir))
	}
	if err := box.handOver("."); err != nil {
		return nil, errors.Join(err, box.close())
	}
	return box, nil
}

func (b *sandbox) startJanitor() error {
	vacancy, tenancy, err := os.Pipe()
	if err != nil {
		return err
	}
	defer vacancy.Close()

	b.tenancy = tenancy
	b.janitor = exec.Command("/bin/sh", "-c", janitorScript, "pgtags-janitor", b.root.Name()) //nolint:noctx // It must outlive every context.
	b.janitor.ExtraFiles = []*os.File{vacancy}
	b.janitor.SysProcAttr = processAttributes(0, nil)
	lifeline, err := b.janitor.StdinPipe()
	if err == nil {
		err = b.janitor.Start()
	}
	if err != nil {
		return errors.Join(err, tenancy.Close())
	}
	b.close = sync.OnceValue(func() error {
		return errors.Join(b.root.Close(), tenancy.Close(), lifeline.Close(), b.janitor.Wait())
	})
	return nil
}

func (b *sandbox) handOver(name string) error {
	if b.account == nil {
		return nil
	}
	return b.root.Lchown(name, b.account.uid, b.account.gid)
}

func (b *sandbox) writeFile(name string, content []byte) error {
	if err := b.root.WriteFile(name, content, 0o600); err != nil {
		return err
	}
	return b.handOver(name)
}

// start runs a program without the caller's PG* variables, which are meant for another server.
func (b *sandbox) start(env []string, program string, args ...string) (*process, error) {
	output, err := b.root.OpenFile(outputFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()

	cmd := exec.Command(program, args...) //nolint:noctx // The janitor ends it.
	cmd.Dir = b.root.Name()
	cmd.Env = slices.DeleteFunc(os.Environ(), isLibpqVariable)
	cmd.Env = append(append(cmd.Env, "LC_ALL=C", "HOME="+cmd.Dir), env...)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{b.tenancy}
	cmd.SysProcAttr = processAttributes(b.janitor.Process.Pid, b.account)
	if err := cmd.Start(); err != nil {
		return nil, b.explain(err, program)
	}
	started := &process{Process: cmd.Process, done: make(chan struct{})}
	go func() {
		started.err = cmd.Wait()
		close(started.done)
	}()
	return started, nil
}

// run waits for a program. If the context ends first, close stops it.
func (b *sandbox) run(ctx context.Context, env []string, program string, args ...string) error {
	started, err := b.start(env, program, args...)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return fmt.Errorf("%s: %w", filepath.Base(program), ctx.Err())
	case <-started.done:
	}
	if started.err != nil {
		return b.explain(fmt.Errorf("%s: %w\n%s", filepath.Base(program), started.err, b.output()), program)
	}
	return nil
}

func (b *sandbox) explain(err error, program string) error {
	if b.account != nil && strings.Contains(strings.ToLower(err.Error()), "permission denied") {
		return fmt.Errorf("%w\nPostgres refuses to run as root, so it runs as nobody, who needs access to %s and %s",
			err, filepath.Dir(program), filepath.Dir(b.root.Name()))
	}
	return err
}

// output is what the latest program has printed.
func (b *sandbox) output() string {
	content, err := b.root.ReadFile(outputFile)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(content))
}
