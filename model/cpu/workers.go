package cpu

import (
	"runtime"
	"time"
)

// Workers run many short parallel loops, one after another. Waking a sleeping core takes a
// tenth as long as a step of training, so between loops they poll for a moment before they sleep.
type Workers struct{ jobs chan *job }

// NewWorkers uses up to so many cores, the caller's included. Close frees them.
func NewWorkers(cores int) *Workers {
	w := &Workers{make(chan *job, min(cores, runtime.GOMAXPROCS(0))-1)}
	for range cap(w.jobs) {
		go func() {
			for j := range w.jobs {
				j.drain()
				poll(func() bool { return len(w.jobs) > 0 })
			}
		}()
	}
	return w
}

// Count returns the number of cores in use.
func (w *Workers) Count() int { return cap(w.jobs) + 1 }

// Each calls work for each number below n, and treats a panic as Parallel does.
func (w *Workers) Each(n int, work func(i int)) {
	j := newJob(n, 1, func(i, _ int) { work(i) })
	for range min(n-1, cap(w.jobs)-len(w.jobs)) {
		w.jobs <- j
	}
	j.drain()
	poll(func() bool { return int(j.ended.Load()) == n })
	j.wait()
}

// Close ends the goroutines.
func (w *Workers) Close() { close(w.jobs) }

// poll returns when ready does, or soon in any case.
func poll(ready func() bool) {
	const pollTime = 300 * time.Microsecond
	for start := time.Now(); !ready() && time.Since(start) < pollTime; {
		runtime.Gosched()
	}
}
