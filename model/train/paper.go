package train

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/paper"
)

// The paper's batch and learning rate. A larger batch gets a rate that grows with its square root.
const (
	paperBatchSize = 32
	paperRate      = 0.001
	paperEpochs    = 50 // at most
)

// trainPaper trains one of the paper's systems, and quantises it.
func trainPaper(ctx context.Context, system paper.System, data *trainingData, options Options, random *rand.Rand) (trained, error) {
	const calibrationExamples = 4096
	f, err := newFloatPaper(system, data, random)
	if err != nil {
		return trained{}, err
	}
	epochs, err := fitPaper(ctx, f, data, options, random)
	if err != nil {
		return trained{}, err
	}
	sample, _ := f.encode(data.train[:min(len(data.train), calibrationExamples)])
	body, err := newPaperBody(f.encoder, f.weights, sample)
	return trained{body, epochs, f}, err
}

// fitPaper trains f until it stops improving, and leaves it as it was after the epoch that it returns.
func fitPaper(ctx context.Context, f *floatPaper, data *trainingData, options Options, random *rand.Rand) (int, error) {
	const fewestBatches, largestBatch, mostWatched = 400, 256, 20_000
	total := len(data.train)
	batchSize := min(cmp.Or(options.BatchSize, min(max(total/fewestBatches, paperBatchSize), largestBatch)), total)
	trainer, err := paper.NewTrainer(f.weights, batchSize, paperRate*math.Sqrt(max(float64(batchSize)/paperBatchSize, 1)))
	if err != nil {
		return 0, err
	}
	watched := slices.Clone(data.dev)
	shuffle(watched, random)
	watched = watched[:min(len(watched), mostWatched)]

	stopping := earlyStopping{weights: f.weights, stepsPerEpoch: (total + batchSize - 1) / batchSize}
	progress := Progress{Epochs: cmp.Or(options.Epochs, paperEpochs), Total: total}
	for progress.Epoch = 1; progress.Epoch <= progress.Epochs; progress.Epoch++ {
		shuffle(data.train, random)
		progress.Done = 0
		sum := 0.0
		for batch := range slices.Chunk(data.train, batchSize) {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			inputs, labels := f.encode(batch)
			loss, err := trainer.Step(inputs, labels, random.Uint64())
			if err != nil {
				return 0, err
			}
			sum, progress.Done = sum+loss, progress.Done+len(batch)
			progress.Loss = sum / float64(progress.Done)
			if options.Progress != nil {
				options.Progress(progress)
			}
		}
		trainer.Flush()

		loss := progress.Loss // where too few examples leave no dev
		if len(watched) > 0 {
			if loss, err = f.meanLoss(ctx, watched); err != nil {
				return 0, err
			}
		}
		if stopping.done(progress.Epoch, loss) {
			break
		}
	}
	stopping.restore()
	return stopping.bestEpoch, nil
}

// earlyStopping keeps the weights of the last epoch that clearly lowered the loss.
type earlyStopping struct {
	weights       *paper.Weights
	stepsPerEpoch int

	bestEpoch int
	bestLoss  float64
	best      []float32
}

// done notes the loss after an epoch, and reports whether to stop.
func (s *earlyStopping) done(epoch int, loss float64) bool {
	// One epoch of a small set is too few steps to tell.
	const leastGain, patienceInSteps = 0.001, 300
	if s.bestEpoch > 0 && !(loss < s.bestLoss*(1-leastGain)) {
		return (epoch-s.bestEpoch)*s.stepsPerEpoch >= patienceInSteps
	}
	s.bestEpoch, s.bestLoss, s.best = epoch, loss, s.best[:0]
	for _, m := range s.weights.All() {
		s.best = append(s.best, m.Data...)
	}
	return false
}

func (s *earlyStopping) restore() {
	rest := s.best
	for _, m := range s.weights.All() {
		rest = rest[copy(m.Data, rest):]
	}
}
