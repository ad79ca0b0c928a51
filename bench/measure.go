package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
)

// Times are in seconds, and memory in bytes.
const (
	wall figure = "wall"
	// allCPU is that of every process, and postgresCPU that of the server for one row.
	allCPU      figure = "all CPU"
	postgresCPU figure = "Postgres CPU"
	memory      figure = "memory"
	// rate is rows or statements a second.
	rate figure = "rate"
)

// sized gives a column of wall times.
func sized(rows int, r route) column {
	c := column{title: countRows(rows), setting: setting{places{rows: rows}, r}, figure: wall, format: duration}
	if r == far {
		c.title += ", far"
	}
	return c
}

// also gives a column with another figure of the same runs.
func (c column) also(title string, f figure, format func(float64) string) column {
	c.title, c.figure, c.format = title, f, format
	return c
}

// time repeats quick work, and gives the median wall time and the mean CPU time.
// Many rows run for longer, since Linux counts CPU time in hundredths of a second.
func (b *bench) time(rows int, work func()) sample {
	return b.timeFor(200*time.Millisecond+time.Duration(rows)*time.Microsecond, rows, work)
}

// timeOnce is for work that changes table places.
func (b *bench) timeOnce(rows int, work func()) sample {
	b.inTable = places{}
	return b.timeFor(0, rows, work)
}

func (b *bench) timeFor(least time.Duration, rows int, work func()) sample {
	var times []float64
	allBefore, postgresBefore := b.cpu()
	for first := time.Now(); times == nil || time.Since(first) < least; {
		times = append(times, seconds(work))
	}
	all, postgres := b.cpu()
	runs := float64(len(times))
	return sample{wall: median(times), allCPU: (all - allBefore) / runs, postgresCPU: (postgres - postgresBefore) / runs / float64(rows)}
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// cpu gives the seconds used so far by this program with all that it has started, and by Postgres alone.
func (b *bench) cpu() (all, postgres float64) {
	// A process that ends during a reading could count twice or never, so two readings must agree.
	for last := -1; ; {
		stats := processes{}
		for _, process := range must(procfs.AllProcs()) {
			if stat, err := process.Stat(); err == nil { // It may just have ended.
				stats[process.PID] = stat
			}
		}
		all, count := stats.tree(os.Getpid())
		if count == last {
			postgres, _ = stats.tree(stats[int(b.direct[near].conn.PgConn().PID())].PPID)
			return all, postgres
		}
		last = count
	}
}

type processes map[int]procfs.ProcStat

// tree sums a process and its descendants, ended ones included, and counts those that live.
func (all processes) tree(root int) (seconds float64, count int) {
	const ticksPerSecond = 100
	own := all[root]
	seconds, count = own.CPUTime()+float64(own.CUTime+own.CSTime)/ticksPerSecond, 1
	for pid, stat := range all {
		if stat.PPID == root {
			childSeconds, children := all.tree(pid)
			seconds, count = seconds+childSeconds, count+children
		}
	}
	return seconds, count
}

// peakMemory is 0 for a process that has ended.
func peakMemory(process procfs.Proc) float64 {
	status, _ := process.NewStatus()
	return float64(status.VmHWM)
}

// run runs a command, and gives the peak memory of its first process. The figure from wait4
// would count this program's memory, which the child has until its exec.
func run(command *exec.Cmd) (peak float64) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	check(command.Start())
	process, exited := must(procfs.NewProc(command.Process.Pid)), make(chan error)
	go func() { exited <- command.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ticks:
			peak = max(peak, peakMemory(process))
		case err := <-exited:
			if err != nil {
				check(fmt.Errorf("%s: %w: %s", command.Path, err, &complaints))
			}
			return peak
		}
	}
}

// timeCommand takes b.time or b.timeOnce, and a way to make the command for each run.
func timeCommand(timer func(int, func()) sample, rows int, command func() *exec.Cmd) sample {
	var peak float64
	s := timer(rows, func() { peak = run(command()) })
	if peak > 0 {
		s[memory] = peak
	}
	return s
}
