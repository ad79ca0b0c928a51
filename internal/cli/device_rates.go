package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
)

// A pass does some work that can be repeated, and returns the rows that it scored.
type pass func() (rows int, err error)

// A workload prepares a pass over the queries, in batches of the given size.
type workload func(m *model.Model, backend quant.Backend, queries []model.Query, size int) (pass, error)

var workloads = []struct {
	name    string
	prepare workload
	sizes   []int
}{
	{"Strings to tags", scoreInCalls, []int{1, 32, 512, 4096, gpuPlaces}},
	{"Features to tags", replayOnEachCore, []int{512, 4096}},
}

func (c *gpuCommand) printRates(ctx context.Context, out io.Writer, m *model.Model, onGPU quant.Backend, queries []model.Query) error {
	backends := [...]quant.Backend{cpu.NewBackend(m.Network(), cpu.Supported()[0]), onGPU}
	fmt.Fprintf(out, "\nRows a second on %d cores:\n\n| Work | Batch | CPU | GPU |\n|---|--:|--:|--:|\n", runtime.GOMAXPROCS(0))
	for _, w := range workloads {
		for _, size := range w.sizes {
			var rates [len(backends)]float64
			for i, backend := range backends {
				work, err := w.prepare(m, backend, queries, size)
				if err != nil {
					return err
				}
				if rates[i], err = c.rate(ctx, work); err != nil {
					return err
				}
			}
			fmt.Fprintf(out, "| %s | %d | %.0f | %.0f |\n", w.name, size, rates[0], rates[1])
		}
	}
	return nil
}

// rate repeats work, after once to warm up, for at least --time.
func (c *gpuCommand) rate(ctx context.Context, work pass) (float64, error) {
	rows, err := work()
	total, start := 0, time.Now()
	for ; err == nil && (total == 0 || time.Since(start) < c.Time); total += rows {
		err = ctx.Err()
		if err == nil {
			rows, err = work()
		}
	}
	return float64(total) / time.Since(start).Seconds(), err
}

// scoreInCalls is one caller, who waits for each batch.
func scoreInCalls(m *model.Model, backend quant.Backend, queries []model.Query, size int) (pass, error) {
	scorer, answers := model.NewScorer(m, backend), make([]model.Answer, size)
	return func() (int, error) {
		for call := range slices.Chunk(queries, size) {
			if err := scorer.Score(call, answers); err != nil {
				return 0, err
			}
		}
		return len(queries), nil
	}, nil
}

// replayOnEachCore featurises beforehand, which leaves the work that a tensor library does.
func replayOnEachCore(m *model.Model, backend quant.Backend, queries []model.Query, size int) (pass, error) {
	r := &recorder{Backend: backend, size: size}
	err := model.NewScorer(m, r).Score(queries, make([]model.Answer, len(queries)))
	cores := runtime.GOMAXPROCS(0)
	winners, failures := make([]quant.Lists[quant.Winner], cores), make([]error, cores)
	return func() (int, error) {
		cpu.Parallel(cores, 1, func(core, _ int) {
			var batch quant.Batch
			for i := 0; i < len(r.batches) && failures[core] == nil; i++ {
				batch = r.batches[(i+core*len(r.batches)/cores)%len(r.batches)] // cores start apart
				batch.Winners = winners[core]
				failures[core] = backend.Run(&batch)
				winners[core] = batch.Winners
			}
		})
		return cores * len(queries), errors.Join(failures...)
	}, err
}

// recorder keeps the batches that a scorer featurises.
type recorder struct {
	quant.Backend
	size int

	mu      sync.Mutex
	batches []quant.Batch
}

func (r *recorder) BatchSize() int { return r.size }

func (r *recorder) Run(batch *quant.Batch) error {
	r.mu.Lock()
	r.batches = append(r.batches, quant.Batch{
		Name: cloneLists(batch.Name), Context: cloneLists(batch.Context), Features: cloneLists(batch.Features),
		Floors: slices.Clone(batch.Floors), Limits: slices.Clone(batch.Limits),
	})
	r.mu.Unlock()
	return r.Backend.Run(batch)
}

func cloneLists[T any](l quant.Lists[T]) quant.Lists[T] {
	return quant.Lists[T]{Items: slices.Clone(l.Items), Ends: slices.Clone(l.Ends)}
}
