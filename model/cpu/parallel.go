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
	var shared struct { // one allocation for all three
		next    atomic.Int64
		failure atomic.Pointer[error]
		helpers sync.WaitGroup
	}
	drain := func() {
		err := panics.Catch(func() error {
			for shared.failure.Load() == nil {
				from := int(shared.next.Add(int64(size))) - size
				if from >= n {
					break
				}
				work(from, min(from+size, n))
			}
			return nil
		})
		if err != nil {
			shared.failure.CompareAndSwap(nil, new(err))
		}
	}
	for range min(runtime.GOMAXPROCS(0), (n+size-1)/size) - 1 {
		shared.helpers.Go(drain)
	}
	drain()
	shared.helpers.Wait()
	if err := shared.failure.Load(); err != nil {
		panic(*err)
	}
}
