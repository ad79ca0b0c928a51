package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	// proxyCPU is for one transaction, and bystander the median time of a query beside the clients.
	proxyCPU  figure = "proxy CPU"
	bystander figure = "bystander"
)

// A load is a run of pgbench.
type load struct {
	arguments []string
	clients   int
	// Each client first runs about warmUp transactions. That keeps out logins and cold
	// backends, which a pooler has at other times than a proxy.
	warmUp, seconds int
	// bystanders is the number of places from which a direct connection meanwhile reads one every 5 ms.
	bystanders int
}

// pgbench measures between progress reports. Any other line but a warning of unreadable hours fails the job.
func (b *bench) pgbench(l link, w load) sample {
	command := b.command(near, b.server.Program("pgbench"),
		slices.Concat(w.arguments, []string{"--no-vacuum", fmt.Sprint("--client=", w.clients), "--time=600", "--progress=1", l.url})...)
	progress := bufio.NewScanner(must(command.StderrPipe()))
	check(command.Start())
	lines := make(chan string, 1000)
	go func() {
		defer close(lines)
		for progress.Scan() {
			if !strings.Contains(progress.Text(), "hours could not be read") && !strings.HasPrefix(progress.Text(), "HINT:") {
				lines <- progress.Text()
			}
		}
	}()
	defer func() {
		_, _ = command.Process.Kill(), command.Wait()
		b.await("NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pgbench' AND state <> 'idle')")
	}()

	var clock, transactions float64
	var beside []float64
	untilReport := func(ticks <-chan time.Time) {
		for {
			select {
			case <-ticks:
				beside = append(beside, seconds(func() { b.exec(fmt.Sprint("SELECT name FROM places WHERE id = ", 1+rand.N(w.bystanders))) }))
			case line := <-lines:
				previous, tps := clock, 0.0
				if _, err := fmt.Sscanf(line, "progress: %f s, %f tps", &clock, &tps); err != nil {
					check(fmt.Errorf("pgbench said %q", line))
				}
				transactions += tps * (clock - previous)
				return
			}
		}
	}
	for transactions < float64(w.warmUp*w.clients) {
		untilReport(nil)
	}
	var ticks <-chan time.Time
	if w.bystanders > 0 {
		ticks = time.Tick(5 * time.Millisecond)
	}
	start, startCPU := clock, l.cpu()
	transactions = 0
	for range w.seconds {
		untilReport(ticks)
	}
	s := sample{rate: transactions / (clock - start), proxyCPU: (l.cpu() - startCPU) / transactions}
	if beside != nil {
		s[bystander] = median(beside)
	}
	return s
}

// cpu gives the seconds that the link's proxy has used.
func (l link) cpu() float64 {
	if l.process == nil {
		return 0
	}
	return must(must(l.process.Proc()).Stat()).CPUTime()
}
