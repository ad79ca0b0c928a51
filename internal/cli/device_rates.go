package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
)

// printRates times both devices from strings to tags, and then without featurising.
func (c *gpuCommand) printRates(ctx context.Context, out io.Writer, m *model.Model, onGPU quant.Backend, queries []model.Query) error {
	backends := []quant.Backend{cpu.NewBackend(m.Network(), cpu.Supported()[0]), onGPU}
	printRow := func(label string, prepare func(quant.Backend) (pass func() error)) error {
		var rates [2]float64
		for i, backend := range backends {
			var err error
			if rates[i], err = c.rate(ctx, len(queries), prepare(backend)); err != nil {
				return err
			}
		}
		_, err := fmt.Fprintf(out, "| %s | %.0f | %.0f |\n", label, rates[0], rates[1])
		return err
	}

	fmt.Fprint(out, "| Work | CPU | GPU |\n|---|--:|--:|\n")
	answers := make([]model.Answer, len(queries))
	for _, size := range []int{1, 8, 16, 32, 128, 512, 2048, 4096, 16384, len(queries)} {
		err := printRow(fmt.Sprintf("Strings to tags, %d a call", size), func(backend quant.Backend) func() error {
			scorer := model.NewScorer(m, backend)
			return func() error {
				for call := range slices.Chunk(queries, size) {
					if err := scorer.Score(call, answers); err != nil {
						return err
					}
				}
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	return printRow("Features to tags", func(backend quant.Backend) func() error {
		r := &replayer{Backend: backend}
		if err := model.NewScorer(m, r).Score(queries, answers); err != nil {
			return func() error { return err }
		}
		return r.replay
	})
}

// rate repeats pass, after once to warm up, for at least --time.
func (c *gpuCommand) rate(ctx context.Context, rowsPerPass int, pass func() error) (float64, error) {
	err := pass()
	rows, start := 0, time.Now()
	for ; err == nil && time.Since(start) < c.Time; rows += rowsPerPass {
		if err = ctx.Err(); err == nil {
			err = pass()
		}
	}
	return float64(rows) / time.Since(start).Seconds(), err
}

// replayer keeps the batches that a scorer featurises, to run them again.
type replayer struct {
	quant.Backend

	mu      sync.Mutex
	batches []*quant.Batch
}

func (r *replayer) Run(batch *quant.Batch) error {
	clone := func(l quant.Lists[int32]) quant.Lists[int32] {
		return quant.Lists[int32]{Items: slices.Clone(l.Items), Ends: slices.Clone(l.Ends)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batches = append(r.batches, &quant.Batch{
		Name: clone(batch.Name), Context: clone(batch.Context), Floors: slices.Clone(batch.Floors), Limits: slices.Clone(batch.Limits),
	})
	return r.Backend.Run(batch)
}

func (r *replayer) replay() error {
	failures := make([]error, len(r.batches))
	cpu.Parallel(len(r.batches), 1, func(i, _ int) { failures[i] = r.Backend.Run(r.batches[i]) })
	return errors.Join(failures...)
}
