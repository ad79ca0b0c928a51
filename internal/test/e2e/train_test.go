//go:build linux

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// The rows are invented.
const labelled = `$$ SELECT kind || ' ' || n AS name, 'Our ' || kind AS tags, n AS lat, 0 AS lon
	FROM unnest('{Bank,Hotel}'::text[]) kind, generate_series(1, 90) n $$`

// trainer gives the server's child, if it has one that is still running.
func (s *server) trainer(t *testing.T) (procfs.ProcStat, bool) {
	t.Helper()
	processes, err := procfs.AllProcs()
	check(t, err)
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.PPID == s.Process.Pid && stat.State != "Z" {
			return stat, true
		}
	}
	return procfs.ProcStat{}, false
}

func TestTrainingRunsInAProcessOfItsOwn(t *testing.T) {
	t.Parallel()
	s := serve(t, pgtest.NewDatabase(t))
	conn := connect(t, s.url)
	pgtest.Exec(t, conn, "CALL pgtags.train('first', "+labelled+", epochs => 1)")
	pgtest.Exec(t, conn, "CALL pgtags.train('second', "+labelled+", from_model => 'first'); SELECT pgtags.activate('second')")
	var tag, command string
	check(t, conn.QueryRow(t.Context(), "SELECT best_tag('Hotel', NULL, 1, 0), info ->> 'command' FROM pgtags.models WHERE active").Scan(&tag, &command))
	if tag != "Our Hotel" || !strings.Contains(command, "from_model => E'first'") {
		t.Errorf("got %q from the model of %s", tag, command)
	}
	_, err := conn.Exec(t.Context(), "CALL pgtags.train('bad', "+strings.Replace(labelled, "90", "20000", 1)+")")
	if sqlState(err) != "22000" || !strings.Contains(err.Error(), "row 91") {
		t.Errorf("a bad row gave %v", err)
	}

	for _, end := range []struct {
		how, state string
		do         func(child int) error
	}{
		{"the call is cancelled", "57014", func(int) error { return conn.PgConn().CancelRequest(t.Context()) }},
		{"the child is killed", "58000", func(child int) error { return syscall.Kill(child, syscall.SIGKILL) }},
		{"the proxy is killed", "", func(int) error { return s.Process.Kill() }},
	} {
		failed := make(chan error)
		go func() {
			_, err := conn.Exec(t.Context(), "CALL pgtags.train('endless', "+labelled+", epochs => 100000000)")
			failed <- err
		}()
		var child procfs.ProcStat
		eventually(t, "a child of low priority is training", func() (found bool) {
			child, found = s.trainer(t)
			return found && child.Nice >= 10 && child.CPUTime() > 0.3
		})
		check(t, end.do(child.PID))
		if err := <-failed; err == nil || sqlState(err) != end.state {
			t.Errorf("when %s, got %v, want SQLSTATE %q", end.how, err, end.state)
		}
		eventually(t, "the child ends after "+end.how, func() bool {
			process, err := procfs.NewProc(child.PID)
			if err != nil {
				return true
			}
			stat, err := process.Stat()
			return err != nil || stat.State == "Z"
		})
	}
}
