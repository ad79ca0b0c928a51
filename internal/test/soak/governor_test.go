//go:build soak

package soak

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of CPU time in /proc.
const tick = 10 * time.Millisecond

// A governor holds the workers back while the soak has used more than its share of CPU.
// They then resume together, so work comes in concurrent bursts.
type governor struct {
	soak     *soak
	resumeAt atomic.Int64 // Unix time in nanoseconds
}

func (g *governor) run(ctx context.Context) error {
	start := time.Now()
	before, err := familyCPU()
	used := before
	for err == nil && sleep(ctx, 250*time.Millisecond) {
		used, err = familyCPU()
		g.resumeAt.Store(start.Add(time.Duration(float64(used-before) / *cores)).UnixNano())
	}
	g.soak.count("seconds of CPU", int((used - before).Seconds()))
	g.soak.count("seconds", int(time.Since(start).Seconds()))
	return err
}

// admit reports whether there is still time for a job.
func (g *governor) admit(ctx context.Context) bool {
	return sleep(ctx, time.Until(time.Unix(0, g.resumeAt.Load())))
}

// familyCPU is the time used by this process and all its descendants, living or dead.
func familyCPU() (time.Duration, error) {
	processes, err := procfs.AllProcs()
	if err != nil {
		return 0, err
	}
	children, ticks := map[int][]int{}, map[int]int{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil { // else it has just ended
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
			ticks[stat.PID] = int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
	}
	var total time.Duration
	for family := []int{os.Getpid()}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		total += time.Duration(ticks[family[0]]) * tick
	}
	return total, nil
}
