package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Parallel cuts [0, n) into pieces of the given size and hands them to work on
// all cores, the calling goroutine's included. It returns when all are done.
func Parallel(n, size int, work func(from, to int)) {
	var next atomic.Int64
	drain := func() {
		for {
			from := int(next.Add(int64(size))) - size
			if from >= n {
				return
			}
			work(from, min(from+size, n))
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), (n+size-1)/size) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
