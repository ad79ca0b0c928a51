package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

var pgbenchResult = regexp.MustCompile(`(?s)actually processed: (\d+).*tps = ([\d.]+)`)

// transactions makes a run last about half a second on two cores. pgbench's time limit
// would count the logins, which take longer than that for 64 clients.
var transactions = map[int]int{1: 6000, 16: 1000, 64: 250}

func (b *bench) pgbench(ctx context.Context) error {
	run := func(arguments ...string) ([]byte, error) {
		output, err := exec.CommandContext(ctx, b.server.Program("pgbench"), arguments...).CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("%w\n%s", err, output)
		}
		return output, nil
	}
	if _, err := run("--initialize", "--scale=1", b.contenders[0].url); err != nil {
		return err
	}
	printHeader("pgbench -S: TPS (share of PgBouncer's; proxy CPU µs each)", b.contenders)
	for _, protocol := range []string{"simple", "prepared"} {
		for _, clients := range []int{1, 16, 64} {
			samples, err := b.race(func(url string) (done, tps float64, err error) {
				output, err := run("--select-only", "--no-vacuum", "--protocol", protocol, "--client", strconv.Itoa(clients),
					"--transactions", strconv.Itoa(transactions[clients]), url)
				if err != nil {
					return 0, 0, err
				}
				match := pgbenchResult.FindSubmatch(output)
				if match == nil {
					return 0, 0, fmt.Errorf("no result in %s", output)
				}
				_, err = fmt.Sscan(string(match[1])+" "+string(match[2]), &done, &tps)
				return done, tps, err
			})
			if err != nil {
				return err
			}
			printRow(fmt.Sprintf("%s, -c %d", protocol, clients), samples, 1, 1e-6)
		}
	}
	return nil
}
