package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/train"
)

// rate is in rows a second, by each clock.
type rate struct {
	Batch     int
	CPU, Wall float64
}

// scoring is what one program achieved. The peers print it as JSON.
type scoring struct {
	Name    string
	Batches []rate // on one thread, for each of batchSizes
	Several rate   // on --threads
	// Agreement with pgtags; nil where the network is not the same.
	Agreement *agreement
}

type agreement struct {
	SameBestTag float64 // the share of rows
	ScoreError  float64 // the mean absolute difference in that tag's score
}

// training is what one program achieved, on one thread and on --threads.
type training struct {
	Name         string
	One, Several rate
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// measure repeats pass, which returns the rows that it did, for at least --time.
func (o *options) measure(threads int, pass func() (int, error)) (rate, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	runtime.GC()
	rows, start, startCPU := 0, time.Now(), cpuTime()
	for rows == 0 || time.Since(start) < o.Time {
		done, err := pass()
		if err != nil {
			return rate{}, err
		}
		rows += done
	}
	return rate{CPU: float64(rows) / (cpuTime() - startCPU).Seconds(), Wall: float64(rows) / time.Since(start).Seconds()}, nil
}

func (o *options) kernels() (cpu.Kernels, error) {
	for _, set := range cpu.Supported() {
		if !o.AVX2 || set.Name == "avx2" {
			return set, nil
		}
	}
	return cpu.Kernels{}, errors.New("this processor lacks AVX2")
}

// timeScoring times the whole path from strings to the tags that pass the default threshold.
func (o *options) timeScoring(m *model.Model, examples []model.Example) (scoring, error) {
	kernels, err := o.kernels()
	if err != nil {
		return scoring{}, err
	}
	scorer := model.NewScorer(m, cpu.NewBackend(m.Network(), kernels))
	queries, answers := make([]model.Query, len(examples)), make([]model.Answer, len(examples))
	for i, e := range examples {
		queries[i] = model.Query{Place: e.Place, Threshold: 0.5, TopK: -1}
	}
	if err := scorer.Score(queries, answers); err != nil { // to warm up
		return scoring{}, err
	}
	timeBatches := func(threads, size int) (rate, error) {
		r, err := o.measure(threads, func() (int, error) {
			for batch := range slices.Chunk(queries, size) {
				if err := scorer.Score(batch, answers); err != nil {
					return 0, err
				}
			}
			return len(queries), nil
		})
		r.Batch = size
		return r, err
	}

	result := scoring{Name: "pgtags, " + kernels.Name}
	for _, size := range batchSizes {
		r, err := timeBatches(1, size)
		if err != nil {
			return scoring{}, err
		}
		result.Batches = append(result.Batches, r)
	}
	result.Several, err = timeBatches(o.Threads, slices.Max(batchSizes))
	return result, err
}

// timeTraining times all of train.Train, from strings to the quantised model.
func (o *options) timeTraining(ctx context.Context, examples []model.Example) (*model.Model, training, error) {
	stream := func(yield func(model.Example, error) bool) {
		for _, e := range examples {
			if !yield(e, nil) {
				return
			}
		}
	}
	var m *model.Model
	var batch int
	note := func(p train.Progress) {
		if batch == 0 {
			batch = p.Done
		}
	}
	train := func() (_ int, err error) {
		if m, err = train.Train(ctx, stream, train.Options{Progress: note}); err != nil {
			return 0, err
		}
		return m.Info().Examples * m.Info().Epochs, nil
	}
	one, err := o.measure(1, train)
	if err != nil {
		return nil, training{}, err
	}
	several, err := o.measure(o.Threads, train)
	one.Batch, several.Batch = batch, batch
	return m, training{Name: "pgtags", One: one, Several: several}, err
}
