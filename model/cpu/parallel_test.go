package cpu_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pgtags/pgtags/model/cpu"
)

func TestParallelDoesEachPieceOnce(t *testing.T) {
	for _, n := range []int{0, 1, 7, 1000} {
		counts := make([]int, n)
		cpu.Parallel(n, 7, func(from, to int) {
			for i := from; i < to; i++ {
				counts[i]++
			}
		})
		for i, count := range counts {
			if count != 1 {
				t.Fatalf("item %d of %d was done %d times", i, n, count)
			}
		}
	}
}

// Each goroutine holds one piece, so that over the turns both the caller and a helper panic.
func TestParallelPanicsInItsCallerAfterAllWorkHasStopped(t *testing.T) {
	const cores = 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	for faulty := range cores {
		synctest.Test(t, func(t *testing.T) {
			var finished atomic.Int64
			defer func() {
				report := fmt.Sprint(recover())
				if !strings.Contains(report, "broken piece") || !strings.Contains(report, "parallel_test.go") {
					t.Errorf("the panic lacks its value or its place: %s", report)
				}
				if got := finished.Load(); got != cores-1 {
					t.Errorf("%d other pieces had finished, want the %d that had begun", got, cores-1)
				}
			}()
			cpu.Parallel(100, 1, func(piece, _ int) {
				time.Sleep(time.Second)
				if piece == faulty {
					panic("broken piece")
				}
				time.Sleep(time.Second)
				finished.Add(1)
			})
		})
	}
}
