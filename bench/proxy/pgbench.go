package main

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"strconv"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// warmUpTransactions is how many each client runs, on average, before the measured second.
const warmUpTransactions = 50

func (b *bench) pgbench(ctx context.Context) error {
	if err := rig.Run(b.Command(ctx, b.Server.Program("pgbench"), "--initialize", b.URL())); err != nil {
		return err
	}
	printHeader("pgbench -S: TPS (share of PgBouncer's; proxy CPU µs each)", b.contenders)
	for _, protocol := range []string{"simple", "prepared"} {
		for _, clients := range []int{1, 16, 64} {
			samples, err := b.race(b.rounds, func(c contender) (sample, error) { return b.steadySecond(ctx, c, protocol, clients) })
			if err != nil {
				return err
			}
			printRow(fmt.Sprintf("%s, -c %d", protocol, clients), samples, 1, 1e-6)
		}
	}
	return nil
}

// steadySecond measures the second between two of pgbench's progress reports. What
// comes before is spent on logins and cold backends, which a pooler has at other times
// than a proxy.
func (b *bench) steadySecond(ctx context.Context, c contender, protocol string, clients int) (sample, error) {
	command := exec.CommandContext(ctx, b.Server.Program("pgbench"), "--select-only", "--no-vacuum",
		"--protocol", protocol, "--client", strconv.Itoa(clients), "--time=60", "--progress=1", c.url)
	progress, err := command.StderrPipe()
	if err != nil {
		return sample{}, err
	}
	if err := command.Start(); err != nil {
		return sample{}, err
	}
	defer func() { _, _ = command.Process.Kill(), command.Wait() }()

	lines := bufio.NewScanner(progress)
	var clock, tps float64
	transactionsToNextReport := func() (float64, error) {
		previous := clock
		lines.Scan()
		if _, err := fmt.Sscanf(lines.Text(), "progress: %f s, %f tps", &clock, &tps); err != nil {
			return 0, fmt.Errorf("pgbench said %q", lines.Text())
		}
		return tps * (clock - previous), nil
	}
	for done := 0.0; done < warmUpTransactions*float64(clients); {
		more, err := transactionsToNextReport()
		if err != nil {
			return sample{}, err
		}
		done += more
	}
	s, err := c.measure(transactionsToNextReport)
	s.rate = tps
	return s, err
}
