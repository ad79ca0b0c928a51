package main

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pgtags/pgtags/internal/test/rig"
)

const (
	// The targets are for this many clients or more.
	crowd = 100

	// A backend's first calls compile the functions, so each client first runs this many, on average.
	warmUpCalls      = 8
	maxWarmUpSeconds = 10

	bystanderPause = 5 * time.Millisecond
)

// A load is what one run of pgbench gave.
type load struct {
	rate   float64
	errors int
	// bystander has the times of a query on a direct connection meanwhile.
	bystander []time.Duration
}

func (b *bench) manyClients(ctx context.Context) error {
	if err := b.MakePlaces(ctx, rig.Places{Rows: b.rows}); err != nil {
		return err
	}
	fmt.Println("| Clients | Calls a second | Errors | Bystander, ms: median (mean) | Plain queries a second | Bystander beside those |\n|--:|--:|--:|--:|--:|--:|")
	var best float64
	calls, plain := make([]load, len(b.clients)), make([]load, len(b.clients))
	for i, clients := range b.clients {
		var err error
		if calls[i], err = b.pgbench(ctx, clients, call); err != nil {
			return err
		}
		if plain[i], err = b.pgbench(ctx, clients, "ARRAY[name, hours]"); err != nil {
			return err
		}
		best = max(best, calls[i].rate)
		fmt.Printf("| %d | %.0f | %d | %s | %.0f | %s |\n", clients, calls[i].rate, calls[i].errors, calls[i].times(), plain[i].rate, plain[i].times())
	}
	for i, clients := range b.clients {
		if clients < crowd {
			continue
		}
		share, slowdown := calls[i].rate/best, calls[i].median()/plain[i].median()
		b.targets = append(b.targets,
			target{fmt.Sprintf("%d clients: share of the best throughput", clients), fmt.Sprintf("%.0f%%", 100*share), "at least 70%", share >= 0.7},
			target{fmt.Sprintf("%d clients: errors", clients), strconv.Itoa(calls[i].errors), "0", calls[i].errors == 0},
			target{fmt.Sprintf("%d clients: a bystander's median, against that beside plain clients", clients), fmt.Sprintf("%.2f times", slowdown), "2", slowdown <= 2})
	}
	return nil
}

func (l load) median() float64 { return milliseconds(rig.Percentile(l.bystander, 50)) }

func (l load) times() string {
	var sum time.Duration
	for _, took := range l.bystander {
		sum += took
	}
	return fmt.Sprintf("%.2f (%.2f)", l.median(), milliseconds(sum)/float64(len(l.bystander)))
}

// pgbench selects an array's length for random places, through the proxy.
func (b *bench) pgbench(ctx context.Context, clients int, array string) (result load, err error) {
	script := filepath.Join(b.Dir, "script.sql")
	if err := os.WriteFile(script, fmt.Appendf(nil, "\\set i random(1, %d)\nSELECT cardinality(%s) FROM places WHERE id = :i;\n", b.rows, array), 0o600); err != nil {
		return result, err
	}
	command := b.Command(ctx, b.Server.Program("pgbench"), "--no-vacuum", "--file", script, "--client", strconv.Itoa(clients), "--time=3600", "--progress=1", b.near.URL)
	stderr, err := command.StderrPipe()
	if err != nil {
		return result, err
	}
	if err := command.Start(); err != nil {
		return result, err
	}
	result, err = b.observe(ctx, &progress{lines: bufio.NewScanner(stderr)}, clients)
	_, _ = command.Process.Kill(), command.Wait() // It would run for an hour.
	for left := true; left && err == nil; time.Sleep(20 * time.Millisecond) {
		err = b.Conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pgbench' AND state <> 'idle')").Scan(&left)
	}
	return result, err
}

func (b *bench) observe(ctx context.Context, p *progress, clients int) (result load, err error) {
	for p.transactions < float64(warmUpCalls*clients) && p.clock < maxWarmUpSeconds {
		if err := p.next(); err != nil {
			return result, err
		}
	}
	start := *p
	measuring, stop := context.WithCancel(ctx)
	var bystander errgroup.Group
	bystander.Go(func() error {
		for len(result.bystander) == 0 || measuring.Err() == nil {
			took, err := timed(ctx, b.Conn, fmt.Sprint("SELECT name FROM places WHERE id = ", 1+rand.IntN(b.rows)))
			if err != nil {
				return err
			}
			result.bystander = append(result.bystander, took)
			time.Sleep(bystanderPause)
		}
		return nil
	})
	for i := 0; i < b.seconds && err == nil; i++ {
		err = p.next()
	}
	stop()
	if failure := bystander.Wait(); failure != nil {
		return result, failure
	}
	result.rate, result.errors = (p.transactions-start.transactions)/(p.clock-start.clock), p.errors
	return result, err
}

// progress sums pgbench's reports. A client that meets an error ends.
type progress struct {
	lines               *bufio.Scanner
	clock, transactions float64
	errors              int
}

func (p *progress) next() error {
	var line string
	for p.lines.Scan() {
		line = p.lines.Text()
		var clock, rate float64
		if _, err := fmt.Sscanf(line, "progress: %f s, %f tps", &clock, &rate); err == nil {
			p.clock, p.transactions = clock, p.transactions+rate*(clock-p.clock)
			return nil
		}
		if strings.Contains(line, "aborted") {
			if p.errors++; p.errors == 1 {
				fmt.Fprintln(os.Stderr, line)
			}
		}
	}
	return fmt.Errorf("pgbench ended after %d errors: %s", p.errors, line)
}
