package pgwire_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

// meddler probes ahead of every SELECT, rewrites it, and copies every value. None of
// that may show.
func meddler(t *testing.T, probes *atomic.Int64) hooks {
	return hooks{
		rewrite: func(ctx context.Context, s pgwire.Session, text string) *pgwire.Rewrite {
			if !strings.HasPrefix(text, "SELECT") {
				return nil
			}
			if got, ok := s.Probe(ctx, "SELECT 6 * 7"); ok && got != "42" {
				t.Errorf("probe gave %q", got)
			} else if ok {
				probes.Add(1)
			}
			return commentOn(ctx, s, text)
		},
		rows: editValues(func(value []byte) []byte { return value }),
	}
}

// trace plays a script in a fresh session, and leaves the session idle.
func trace(t *testing.T, config *pgconn.Config, script []string) []string {
	client := logInRaw(t, config)
	client.play("Q CREATE TEMP TABLE t (n int)", "until ReadyForQuery")
	client.play(script...)
	client.play("c", "S", "Q ROLLBACK", "Q VALUES ('the end')")
	if client.readUntil("the end") {
		client.readUntil("ReadyForQuery")
	}
	return client.trace
}

// compareTraces also requires that the proxy knows the session to be idle afterwards.
func compareTraces(t *testing.T, direct *pgconn.Config, config pgwire.Config, script []string) {
	t.Helper()
	config.Upstream = direct
	p := startProxy(t, config)
	want, got := trace(t, direct, script), trace(t, &p.config().Config, script)
	// Odd pipelines can trip an internal error in Postgres 18, after which it is no oracle.
	if at := slices.IndexFunc(want, func(line string) bool { return strings.Contains(line, "ERROR XX000") }); at >= 0 {
		want, got = want[:at], got[:min(at, len(got))]
	}
	if !slices.Equal(got, want) {
		t.Fatalf("script:\n%s\n\nthrough the proxy:\n%s\n\nfrom Postgres:\n%s",
			strings.Join(script, "\n"), strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if err := p.Shutdown(bounded(t)); err != nil {
		t.Fatalf("the session did not count as idle after:\n%s", strings.Join(script, "\n"))
	}
}

func TestTracesMatchPostgres(t *testing.T) {
	direct := &pgtest.NewDatabase(t).Config
	var probes atomic.Int64
	for _, section := range strings.Split(string(must(os.ReadFile("testdata/traces.txt"))), "\n== ")[1:] {
		lines := strings.Split(strings.TrimSpace(section), "\n")
		t.Run(lines[0], func(t *testing.T) {
			compareTraces(t, direct, pgwire.Config{}, lines[1:])
			compareTraces(t, direct, meddler(t, &probes).config(), lines[1:])
		})
	}
	if probes.Load() < 25 {
		t.Errorf("only %d probes ran", probes.Load())
	}
}

// steps are the parts of random pipelines. None uses the unnamed portal without binding
// it: executing the one that a failed Query left behind can crash Postgres 18.
var steps = []string{
	"S", "S", "S", "H", "S\nF", "c", "d 1", "Q",
	"Q SELECT count(*) FROM t", "Q SELECT nothing", "Q SELECT 1; SELECT 1/0",
	"Q BEGIN", "Q COMMIT", "Q ROLLBACK", "Q DEALLOCATE ALL", "Q INSERT INTO t VALUES (1)",
	"P |SELECT generate_series(1, 3)", "P s|SELECT count(*) FROM t", "P |SELECT nothing", "P |",
	"B |", "B p|", "B |s", "B |\nE |", "B |\nE |1\nE |1", "E p|2", "D S|", "D S|s", "D P|p", "C S|s", "C P|p",
	"P |SELECT n FROM t\nB |\nD P|\nE |", "P |SELECT n FROM t\nB |\nE |\nS",
	"P |INSERT INTO t VALUES (2)\nB |\nE |", "P |BEGIN\nB |\nE |", "P |ROLLBACK\nB |\nE |",
	"Q COPY t FROM STDIN\nd 3\nS\nc", "Q COPY t FROM STDIN\nd x\nc", "Q COPY t TO STDOUT",
	"P |COPY t FROM STDIN\nB |\nE |\nS\nd 4\nc\nS\nC S|", "P |COPY t FROM STDIN\nB |\nE |\nS\nd x\nc\nS\nC S|",
	"P |COPY t FROM STDIN\nB |\nE |\nf no\nS\nC S|",
}

func TestRandomPipelinesMatchPostgres(t *testing.T) {
	direct := &pgtest.NewDatabase(t).Config
	var probes atomic.Int64
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var script []string
			for range 150 {
				script = append(script, strings.Split(steps[random.IntN(len(steps))], "\n")...)
			}
			compareTraces(t, direct, meddler(t, &probes).config(), script)
		})
	}
	if probes.Load() < 200 {
		t.Errorf("only %d probes ran", probes.Load())
	}
}
