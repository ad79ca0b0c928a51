package e2e

import (
	"bytes"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestProxyStaysSmallWhileLargeRowsPass(t *testing.T) {
	const (
		call     = "best_tag('National Savings Bank', NULL, NULL, NULL)"
		large    = "repeat(repeat('x', 1000), 500000)"
		rowBytes = 500_000_000
		mayUse   = 300_000_000
	)
	s := serve(t, pgtest.NewDatabase(t), "--http-listen", "127.0.0.1:0")
	conn := connect(t, s.url)
	for _, c := range []struct {
		columns string
		mode    pgx.QueryExecMode
	}{
		{call + ", '', " + call, pgx.QueryExecModeSimpleProtocol},
		{"'Bank', " + large + ", 'Bank'", pgx.QueryExecModeSimpleProtocol},
		{call + ", " + large + ", " + call, pgx.QueryExecModeCacheStatement},
	} {
		rows, err := conn.Query(t.Context(), "SELECT "+c.columns, c.mode)
		check(t, err)
		if !rows.Next() {
			t.Fatalf("%s: no row: %v", c.columns, rows.Err())
		}
		values := rows.RawValues()
		if string(values[0]) != "Bank" || string(values[2]) != "Bank" || strings.Contains(c.columns, large) && bytes.Count(values[1], []byte("x")) != rowBytes {
			t.Errorf("%s: got %q, %d bytes and %q", c.columns, values[0], len(values[1]), values[2])
		}
		rows.Close()
		check(t, rows.Err())
	}
	if _, metrics := s.get(t, "/metrics"); !strings.Contains(metrics, `pgtags_rows_total{mechanism="stream"} 4`) {
		t.Errorf("not all four calls streamed:\n%s", metrics)
	}
	process, err := procfs.NewProc(s.Process.Pid)
	check(t, err)
	status, err := process.NewStatus()
	check(t, err)
	t.Logf("peak resident memory: %d MB", status.VmHWM/1e6)
	if status.VmHWM > mayUse {
		t.Errorf("the proxy took more than %d MB", mayUse/1_000_000)
	}
}
