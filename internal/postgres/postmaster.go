package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	portAttempts = 5
	pollInterval = 10 * time.Millisecond
)

var errPortTaken = errors.New("port is taken")

// Stop shuts the server down as `pg_ctl stop` does, ending every session with an error.
// Its files stay for Restart.
func (s *Server) Stop(ctx context.Context) error {
	if s.postmaster == nil {
		return nil
	}
	if err := s.postmaster.Signal(os.Interrupt); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("stop Postgres: %w", err)
	}
	select {
	case <-s.postmaster.done:
		s.postmaster = nil
		return nil
	case <-ctx.Done():
		return fmt.Errorf("stop Postgres: %w", ctx.Err())
	}
}

// Restart stops the server if it is running, and starts it again on the same port.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.launch(ctx)
}

// Log is what the server has logged since it last started.
func (s *Server) Log() string {
	return s.sandbox.output()
}

// launchOnFreePort tries again if another program takes the port before Postgres binds it.
func (s *Server) launchOnFreePort(ctx context.Context) (err error) {
	for range portAttempts {
		s.port, err = freePort()
		if err != nil {
			return fmt.Errorf("find a free port: %w", err)
		}
		err = s.launch(ctx)
		if !errors.Is(err, errPortTaken) {
			break
		}
	}
	return err
}

func freePort() (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(host)})
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *Server) launch(ctx context.Context) (err error) {
	s.postmaster, err = s.sandbox.start(nil, s.Program("postgres"), "-D", dataDir, "-p", strconv.Itoa(s.port))
	if err != nil {
		return err
	}
	for !s.ready() {
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("start Postgres: %w", ctx.Err())
		case <-s.postmaster.done:
			log, cause := s.Log(), s.postmaster.err
			if strings.Contains(log, "could not bind") {
				cause = errPortTaken
			}
			return fmt.Errorf("start Postgres: %w\n%s", cause, log)
		}
	}
	return nil
}

// ready reads the status line of postmaster.pid, as pg_ctl does. Logging in instead would
// depend on the caller's HBA lines, and could reach whoever else holds the port.
func (s *Server) ready() bool {
	const pidLine, statusLine = 0, 7
	content, err := s.sandbox.root.ReadFile(dataDir + "/postmaster.pid")
	lines := strings.Split(string(content), "\n")
	return err == nil && len(lines) > statusLine &&
		lines[pidLine] == strconv.Itoa(s.postmaster.Pid) && strings.TrimSpace(lines[statusLine]) == "ready"
}
