package rig

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/prometheus/procfs"
)

// CPU is processor time in seconds, to a hundredth for each process.
type CPU struct {
	Postgres float64
	// Others is the time of this program and of all else that it has started.
	Others float64
}

// MeasureCPU gives the time that was used while work ran. It needs Linux.
func (b *Bed) MeasureCPU(work func() error) (CPU, error) {
	before, err := b.cpu()
	if err != nil {
		return CPU{}, err
	}
	if err := work(); err != nil {
		return CPU{}, err
	}
	after, err := b.cpu()
	return CPU{after.Postgres - before.Postgres, after.Others - before.Others}, err
}

func (b *Bed) cpu() (CPU, error) {
	// A process that ends during a reading could count twice or never, so two must agree.
	for last := -1; ; {
		all, err := readProcesses()
		if err != nil {
			return CPU{}, err
		}
		total, count := all.treeSeconds(os.Getpid())
		if count == last {
			server, _ := all.treeSeconds(all[int(b.Conn.PgConn().PID())].PPID)
			return CPU{Postgres: server, Others: total - server}, nil
		}
		last = count
	}
}

type processes map[int]procfs.ProcStat

func readProcesses() (processes, error) {
	list, err := procfs.AllProcs()
	all := make(processes, len(list))
	for _, process := range list {
		if stat, err := process.Stat(); err == nil { // it may just have ended
			all[process.PID] = stat
		}
	}
	return all, err
}

// treeSeconds sums a process and its descendants, ended ones included, and counts those that live.
func (all processes) treeSeconds(root int) (seconds float64, count int) {
	const ticksPerSecond = 100
	own := all[root]
	seconds, count = own.CPUTime()+float64(own.CUTime+own.CSTime)/ticksPerSecond, 1
	for pid, stat := range all {
		if stat.PPID == root {
			childSeconds, children := all.treeSeconds(pid)
			seconds, count = seconds+childSeconds, count+children
		}
	}
	return seconds, count
}

// Run runs a command and drops its output. An error quotes its standard error.
func Run(command *exec.Cmd) error {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(command.Path), err, &complaints)
	}
	return nil
}

// Percentile is the median for a percent of 50.
func Percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}
