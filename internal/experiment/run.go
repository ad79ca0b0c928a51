package experiment

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/train"
)

// Plan says which runs an experiment has.
type Plan struct {
	Dir           string
	Architectures []string
	Runs          int // of each architecture, with the seeds from 1 up
	Settings      Settings
	// These, if set, are told of each run and batch.
	Started  func(run string)
	Progress func(train.Progress)
	Finished func(*Result)
}

// Run carries out the runs that the directory lacks. Every architecture runs once
// before any runs twice, so that the tables fill evenly.
func (p *Plan) Run(ctx context.Context, splits *Splits) error {
	for part := range partCount {
		if len(splits[part]) == 0 {
			return fmt.Errorf("there are too few places: the %s part is empty", part)
		}
	}
	pending, err := p.pending(splits.identify())
	if err != nil || len(pending) == 0 {
		return err
	}
	seen, err := eval.ReadNames(splits.stream(Train))
	if err != nil {
		return err
	}
	for _, result := range pending {
		if p.Started != nil {
			p.Started(result.name())
		}
		if err := p.run(ctx, &result, splits, seen); err != nil {
			return fmt.Errorf("run %s: %w", result.name(), err)
		}
		if p.Finished != nil {
			p.Finished(&result)
		}
	}
	return nil
}

func (p *Plan) pending(data Data) ([]Result, error) {
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return nil, err
	}
	done, err := ReadResults(p.Dir)
	if err != nil {
		return nil, err
	}
	var pending []Result
	for run := range p.Runs {
		for _, architecture := range p.Architectures {
			next := Result{Architecture: architecture, Seed: uint64(run + 1), Data: data, Settings: p.Settings}
			if err := next.checkComparable(done); err != nil {
				return nil, fmt.Errorf("%s: %w", p.Dir, err)
			}
			same := func(r Result) bool { return r.name() == next.name() }
			// The paper runs its nearest neighbour once, since it learns nothing.
			if !slices.ContainsFunc(done, same) && !slices.ContainsFunc(pending, same) && (run == 0 || architecture != model.NeighbourArchitecture) {
				pending = append(pending, next)
			}
		}
	}
	return pending, nil
}

func (p *Plan) run(ctx context.Context, result *Result, splits *Splits, seen *eval.NameSet) error {
	options := train.Options{
		Architecture: result.Architecture, Seed: result.Seed, Dev: splits.stream(Dev),
		Epochs: p.Settings.Epochs, BatchSize: p.Settings.BatchSize, Progress: p.Progress,
	}
	start := time.Now()
	trained, err := train.Train(ctx, splits.stream(Train), options)
	if err != nil {
		return err
	}
	result.Epochs, result.Seconds = trained.Info().Epochs, time.Since(start).Seconds()
	if result.Evaluation, err = eval.Evaluate(ctx, trained, splits.stream(Test), eval.Options{Seen: seen}); err != nil {
		return err
	}
	scorer := model.NewCPUScorer(trained)
	defer scorer.Close()
	tally, err := eval.TallyExamples(ctx, trained, scorer, splits.stream(Test))
	if err != nil {
		return err
	}
	result.Tags = tally.Tags(result.Evaluation.Default.Threshold)
	return result.save(p.Dir)
}
