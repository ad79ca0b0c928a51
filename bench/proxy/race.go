package main

import (
	"fmt"
	"time"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A sample is units of work a second, and the proxy's CPU seconds for a unit.
type sample struct{ rate, cpu float64 }

// race runs the contenders in turn, in an order that rotates, and gives their medians.
func (b *bench) race(rounds int, trial func(contender) (sample, error)) ([]sample, error) {
	count := len(b.contenders)
	rates, costs := make([][]float64, count), make([][]float64, count)
	for turn := range rounds * count {
		i := (turn + turn/count) % count
		s, err := trial(b.contenders[i])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.contenders[i].name, err)
		}
		rates[i], costs[i] = append(rates[i], s.rate), append(costs[i], s.cpu)
	}
	medians := make([]sample, count)
	for i := range medians {
		medians[i] = sample{rig.Percentile(rates[i], 50), rig.Percentile(costs[i], 50)}
	}
	return medians, nil
}

// measure times work, which returns how many units it did.
func (c contender) measure(work func() (units float64, err error)) (sample, error) {
	before, err := c.cpuSeconds()
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	units, err := work()
	elapsed := time.Since(start)
	if err != nil {
		return sample{}, err
	}
	after, err := c.cpuSeconds()
	return sample{units / elapsed.Seconds(), (after - before) / units}, err
}

func (c contender) cpuSeconds() (float64, error) {
	if c.process == nil {
		return 0, nil
	}
	proc, err := c.process.Proc()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTime(), err
}

// printHeader starts a table with a column for each contender.
func printHeader(title string, contenders []contender) {
	header, rule := "| "+title+" |", "|---|"
	for _, c := range contenders {
		header, rule = header+" "+c.name+" |", rule+"---:|"
	}
	fmt.Printf("%s\n%s\n", header, rule)
}

// printRow shows each rate as a share of the reference contender's too.
func printRow(name string, samples []sample, reference int, cpuUnit float64) {
	fmt.Printf("| %s | %.0f |", name, samples[0].rate)
	for _, s := range samples[1:] {
		fmt.Printf(" %.0f (%.0f%%; %.1f) |", s.rate, 100*s.rate/samples[reference].rate, s.cpu/cpuUnit)
	}
	fmt.Println()
}
