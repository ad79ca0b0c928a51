//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// timeWatch measures what the triggers cost a writer, how fast a backlog drains, and how soon one row is tagged.
func (b *bench) timeWatch(ctx context.Context, backfill contender) error {
	err := b.MakePlaces(ctx, rig.Places{Rows: b.rows, More: ", 0 AS visits"},
		"CREATE TABLE plain (LIKE places INCLUDING ALL) WITH (autovacuum_enabled = off)",
		"CREATE TABLE watched (LIKE places INCLUDING ALL) WITH (autovacuum_enabled = off)")
	if err != nil {
		return err
	}
	if _, err := b.whileWatching(ctx, func() error { return b.await(ctx, "EXISTS (SELECT FROM pgtags.storages WHERE tracked <> '{}')") }); err != nil {
		return err
	}
	fmt.Printf("\n%d rows\n\n| Statement | Seconds, plain | Watched | Server CPU seconds, plain | Watched | Ratio of CPU |\n|---|--:|--:|--:|--:|--:|\n", b.rows)
	const empty, fill = "TRUNCATE %s; DELETE FROM pgtags.backfill_chunks", "INSERT INTO %s TABLE places"
	err = errors.Join(
		b.compare(ctx, "UPDATE of another column", empty+"; INSERT INTO %[1]s TABLE places", "UPDATE %s SET visits = 1"),
		b.compare(ctx, "INSERT", empty, fill))
	if err != nil {
		return err
	}

	// The last INSERT has left its rows in the queue.
	var drain result
	var latencies []time.Duration
	if _, err := b.Conn.Exec(ctx, "VACUUM ANALYZE watched"); err != nil {
		return err
	}
	drain.peakBytes, err = b.whileWatching(ctx, func() (err error) {
		if drain, err = b.measure(func() error { return b.await(ctx, "backlog = 0 FROM pgtags.watches") }); err != nil {
			return err
		}
		latencies, err = b.timeSingleRows(ctx)
		return err
	})
	if err != nil {
		return err
	}
	var tagged int
	if err := b.Conn.QueryRow(ctx, "SELECT count(tags) FROM watched").Scan(&tagged); err != nil || tagged < b.rows-b.rows/1000 {
		return errors.Join(err, fmt.Errorf("%d rows have tags, not %d", tagged, b.rows))
	}
	reference, err := b.runOnce(ctx, backfill)
	fmt.Printf("\n| Program | Seconds | CPU seconds, server | Client's peak memory |\n|---|--:|--:|--:|\n")
	fmt.Printf("| `backfill` | %.2f | %.1f | %d MB |\n", reference.seconds, reference.cpu.Postgres, reference.peakBytes/1e6)
	fmt.Printf("| `watch`, draining a backlog | %.2f | %.1f | %d MB |\n", drain.seconds, drain.cpu.Postgres, drain.peakBytes/1e6)
	fmt.Printf("\nOf %d single rows, half had their tags within %d ms, and all within %d ms.\n",
		len(latencies), rig.Percentile(latencies, 50).Milliseconds(), slices.Max(latencies).Milliseconds())
	return err
}

// compare runs a statement on the two tables in turn, each time after setUp. Both take the table's name.
func (b *bench) compare(ctx context.Context, name, setUp, statement string) error {
	var results [2][]result
	for range b.rounds {
		for i, table := range []string{"plain", "watched"} {
			for _, step := range []string{fmt.Sprintf(setUp, table), "CHECKPOINT"} {
				if _, err := b.Conn.Exec(ctx, step); err != nil {
					return err
				}
			}
			r, err := b.measure(func() error {
				_, err := b.Conn.Exec(ctx, fmt.Sprintf(statement, table))
				return err
			})
			if err != nil {
				return err
			}
			results[i] = append(results[i], r)
		}
	}
	plain, watched := median(results[0]), median(results[1])
	fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f |\n", name, plain.seconds, watched.seconds, plain.cpu.Postgres, watched.cpu.Postgres, watched.cpu.Postgres/plain.cpu.Postgres)
	return nil
}

// whileWatching gives the peak memory of "pgtags watch", which runs as long as work does.
func (b *bench) whileWatching(ctx context.Context, work func() error) (peakBytes int64, err error) {
	command := b.Command(ctx, b.Binary, "watch", "watched")
	if err := command.Start(); err != nil {
		return 0, err
	}
	workErr := work()
	var status procfs.ProcStatus
	process, err := procfs.NewProc(command.Process.Pid)
	if err == nil {
		status, err = process.NewStatus()
	}
	return int64(status.VmHWM), errors.Join(workErr, err, command.Process.Signal(syscall.SIGTERM), command.Wait())
}

func (b *bench) timeSingleRows(ctx context.Context) (latencies []time.Duration, err error) {
	const rows = 50
	for i := range rows {
		time.Sleep(rand.N(250 * time.Millisecond))
		start := time.Now()
		if _, err := b.Conn.Exec(ctx, "INSERT INTO watched (id, name) VALUES ($1, 'City Pharmacy')", -i); err != nil {
			return nil, err
		}
		if err := b.await(ctx, fmt.Sprint("tags IS NOT NULL FROM watched WHERE id = ", -i)); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(start))
	}
	return latencies, nil
}

func (b *bench) await(ctx context.Context, condition string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for {
		var holds bool
		if err := b.Conn.QueryRow(ctx, "SELECT "+condition).Scan(&holds); err != nil || holds {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}
