package cpu_test

import (
	"fmt"
	"runtime"
	"slices"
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

func TestWorkersDoEachPieceOnceAndOutliveAPanic(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	workers := cpu.NewWorkers(3)
	defer workers.Close()
	func() {
		defer func() {
			if report := fmt.Sprint(recover()); !strings.Contains(report, "broken piece") {
				t.Errorf("the panic lacks its value: %s", report)
			}
		}()
		workers.Each(10, func(int) { panic("broken piece") })
	}()
	for n := range 200 {
		counts := make([]int, n%7)
		workers.Each(len(counts), func(i int) { counts[i]++ })
		if slices.ContainsFunc(counts, func(count int) bool { return count != 1 }) {
			t.Fatalf("the pieces were done %v times", counts)
		}
	}
}
