//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A contender is a command that fills the tags of a fresh table, or else undoes the one before it.
type contender struct {
	name    string
	command []string
	undoes  bool
}

// A result is what one run took.
type result struct {
	seconds float64
	cpu     rig.CPU
	// peakBytes is the resident memory of the client's first process. The peer's forks share its model.
	peakBytes, historyBytes int64
}

func (b *bench) race(ctx context.Context, contenders []contender) error {
	results := make([][]result, len(contenders))
	for range b.rounds {
		for i, c := range contenders {
			r, err := b.runOnce(ctx, c)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			results[i] = append(results[i], r)
		}
	}
	fmt.Printf("\n%d rows\n\n", b.rows)
	fmt.Println("| Program | Seconds | Rows a second | Times the plain UPDATE | CPU seconds, client + server | Client's peak memory | History |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	plain := median(results[0]).seconds
	for i, c := range contenders {
		r := median(results[i])
		fmt.Printf("| %s | %.2f | %.0f | %.2f | %.1f + %.1f | %d MB | %d MB |\n",
			c.name, r.seconds, float64(b.rows)/r.seconds, r.seconds/plain, r.cpu.Others, r.cpu.Postgres, r.peakBytes/1e6, r.historyBytes/1e6)
	}
	return nil
}

func median(results []result) result {
	return slices.SortedFunc(slices.Values(results), func(a, b result) int { return cmp.Compare(a.seconds, b.seconds) })[len(results)/2]
}

func (b *bench) runOnce(ctx context.Context, c contender) (r result, err error) {
	wantTagged := b.rows
	if c.undoes {
		wantTagged = 0
	} else if err := b.MakePlaces(ctx, rig.Places{Rows: b.rows}, "TRUNCATE pgtags.storages, pgtags.proposed_tags, pgtags.backfill_chunks CASCADE"); err != nil {
		return r, err
	}
	var peakBytes int64
	r, err = b.measure(func() (err error) {
		peakBytes, err = runWatched(b.Command(ctx, c.command...))
		return err
	})
	r.peakBytes = peakBytes
	if err != nil {
		return r, err
	}
	var tagged int
	err = b.Conn.QueryRow(ctx, `SELECT count(tags), pg_total_relation_size('pgtags.proposed_tags')
		FROM places WHERE btrim(name) <> ''`).Scan(&tagged, &r.historyBytes)
	if slack := b.rows / 1000; err == nil && (tagged > wantTagged || tagged < wantTagged-slack) { // a few names may be blank
		err = fmt.Errorf("%d rows have tags, not %d", tagged, wantTagged)
	}
	return r, err
}

func (b *bench) measure(work func() error) (r result, err error) {
	r.cpu, err = b.MeasureCPU(func() error {
		start := time.Now()
		defer func() { r.seconds = time.Since(start).Seconds() }()
		return work()
	})
	return r, err
}

// runWatched runs a command and gives its peak memory. The figure from wait4 would count this
// program's memory, which the child has until its exec.
func runWatched(command *exec.Cmd) (peakBytes int64, err error) {
	var output bytes.Buffer
	command.Stderr = &output
	if err := command.Start(); err != nil {
		return 0, err
	}
	process, err := procfs.NewProc(command.Process.Pid)
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case failure := <-exited:
			if failure != nil {
				return 0, fmt.Errorf("%w: %s", failure, &output)
			}
			return peakBytes, err
		case <-ticks:
			if status, err := process.NewStatus(); err == nil { // it may just have exited
				peakBytes = max(peakBytes, int64(status.VmHWM))
			}
		}
	}
}
