package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pgtags/pgtags/internal/panics"
)

// Parallel cuts [0, n) into pieces of the given size and hands them to work on
// all cores, the calling goroutine's included. It returns when all are done.
//
// If work panics, no more pieces begin. Parallel waits for those that have, so that
// none outlives the caller's buffers, and then panics on the calling goroutine.
func Parallel(n, size int, work func(from, to int)) {
	j := newJob(n, size, work)
	for range min(runtime.GOMAXPROCS(0), (n+size-1)/size) - 1 {
		go j.drain()
	}
	j.drain()
	j.wait()
}

// job is one parallel loop. Any goroutine may take its pieces, and one that comes late finds none.
type job struct {
	n, size int
	work    func(from, to int)

	next, ended atomic.Int64 // count items
	failure     atomic.Pointer[error]
	running     sync.WaitGroup // until all have ended
}

func newJob(n, size int, work func(from, to int)) *job {
	j := &job{n: n, size: size, work: work}
	j.running.Add(min(n, 1))
	return j
}

func (j *job) drain() {
	for {
		from := int(j.next.Add(int64(j.size))) - j.size
		if from >= j.n {
			return
		}
		to := min(from+j.size, j.n)
		if j.failure.Load() == nil {
			j.run(from, to)
		}
		if int(j.ended.Add(int64(to-from))) == j.n {
			j.running.Done()
		}
	}
}

func (j *job) run(from, to int) {
	err := panics.Catch(func() error {
		j.work(from, to)
		return nil
	})
	if err != nil {
		j.failure.CompareAndSwap(nil, new(err))
	}
}

func (j *job) wait() {
	j.running.Wait()
	if err := j.failure.Load(); err != nil {
		panic(*err)
	}
}
