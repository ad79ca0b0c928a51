//go:build unix

package udf_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
)

// The backend is stopped while it waits at its gate, so that it wakes to both the lock and a cancel.
func TestCancelAsTheGateOpensLeavesNoLock(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.expect(asked, "Bank")
	pid, proceed, failed := int(c.PgConn().PID()), make(chan struct{}), make(chan error)
	s.hook.Store(new(func([]model.Query) error {
		<-proceed
		return t.Context().Err()
	}))
	go func() {
		_, err := c.try(asked)
		failed <- err
	}()
	signal := func(signal syscall.Signal) {
		if err := syscall.Kill(pid, signal); err != nil {
			t.Error(err)
		}
	}
	const gate = "EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock' AND pid = $1 AND granted = $2)"
	s.await(gate, pid, false)
	signal(syscall.SIGSTOP)
	defer signal(syscall.SIGCONT)
	close(proceed)
	s.await(gate, pid, true)
	pgtest.Exec(t, s.admin, "SELECT pg_cancel_backend($1)", pid)
	signal(syscall.SIGCONT)
	if err := <-failed; err == nil || !strings.Contains(err.Error(), "57014") {
		t.Fatalf("the call ended with %v", err)
	}
	c.expect("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()", "0")
	c.expect(asked, "Bank")
}
