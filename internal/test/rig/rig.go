// Package rig builds pgtags and runs it as users do, in a process of its own. It also has
// what can stand between pgtags and Postgres (PgBouncer, a delay, and imitations of providers'
// servers), and a reader of places for the benchmarks.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const startTimeout = 30 * time.Second

// Build compiles pgtags into a directory, and gives the program's path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "pgtags")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/pgtags/pgtags").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build pgtags: %w\n%s", err, output)
	}
	return binary, nil
}

// A Process is a server that listens on loopback.
type Process struct {
	// Addr is its host:port.
	Addr    string
	command *exec.Cmd
}

// Serve runs "pgtags serve --migrate" with further arguments.
func Serve(ctx context.Context, binary, upstream string, arguments ...string) (*Process, error) {
	addr, err := FreeAddr(ctx)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, binary, append([]string{"serve", "--migrate", "--log-level=warn", "--listen", addr}, arguments...)...)
	command.Env = append(os.Environ(), "PGTAGS_UPSTREAM="+upstream)
	return Start(ctx, command, addr)
}

// FreeAddr finds a loopback port that nothing listens on.
func FreeAddr(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs a command, and returns once it accepts connections at addr.
func Start(ctx context.Context, command *exec.Cmd, addr string) (*Process, error) {
	command.Stderr = os.Stderr
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &Process{Addr: addr, command: command}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(20 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err == nil {
			return p, conn.Close()
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil, errors.Join(fmt.Errorf("start %s: %w", filepath.Base(command.Path), err), p.Stop())
		}
	}
}

// URL points a libpq URL at the process.
func (p *Process) URL(upstream string) string { return pointAt(p.Addr, upstream) }

func pointAt(addr, upstream string) string {
	address, err := url.Parse(upstream)
	if err != nil {
		return upstream // whoever connects will report it
	}
	address.Host = addr
	return address.String()
}

// Proc reads the process's memory and descriptors. It needs Linux.
func (p *Process) Proc() (procfs.Proc, error) {
	return procfs.NewProc(p.command.Process.Pid)
}

// Stop ends the process with SIGTERM, and waits for it.
func (p *Process) Stop() error {
	return errors.Join(p.command.Process.Signal(syscall.SIGTERM), p.command.Wait())
}
