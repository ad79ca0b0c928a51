package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// maxTags keeps a column of free text, given as tags by mistake, from filling memory.
	maxTags      = 20_000
	maxBatchSize = 8192
)

// TrainOptions configure Train. The zero value is ready for use.
type TrainOptions struct {
	Architecture string // one of Architectures; blank is the default
	// Dev chooses the tuned threshold, and when the paper's networks stop. If it is
	// nil, a twentieth of the examples, at most 20,000, are held out for that.
	Dev Examples
	// Seed decides all that is random. The same examples, options and kind of
	// processor give the same file, whatever the number of cores.
	Seed              uint64
	Epochs, BatchSize int // 0 suits the architecture and the number of examples
	// From, if set, is a default network whose name features are the starting point.
	From *Model
	// Checkpoint, if set, is a file in which the default network keeps its state
	// as it goes, and from which it resumes. The caller removes it.
	Checkpoint string
	// Attribution and Command are stored in the model's Info.
	Attribution, Command string
	// Profiled, if set, is called once the examples have been read.
	Profiled func(Profile)
	// Progress, if set, is called after each batch. Both run on Train's goroutine.
	Progress func(Progress)
}

// Progress reports on training.
type Progress struct {
	Epoch, Epochs int     // Epoch counts from 1; it is 0 in a pilot run that chooses features
	Done, Total   int     // examples in this epoch
	Loss          float64 // the mean for an example, so far in this epoch
}

// Stage names the epoch for a person.
func (p Progress) Stage() string {
	if p.Epoch == 0 {
		return "choosing features"
	}
	return fmt.Sprintf("epoch %d of %d", p.Epoch, p.Epochs)
}

// Train makes a model from the examples that have a name.
func Train(ctx context.Context, examples Examples, options TrainOptions) (*Model, error) {
	architecture, err := options.check()
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	data, err := readTrainingData(ctx, examples, options.Dev, random)
	if err != nil {
		return nil, err
	}
	profile := profileOf(data)
	if options.Profiled != nil {
		options.Profiled(profile)
	}
	m, err := architecture.train(ctx, data, options, random)
	if err != nil {
		return nil, err
	}
	m.info.Examples, m.info.Profile = len(data.train), profile
	m.info.Attribution, m.info.Command = options.Attribution, options.Command
	if from := options.From; from != nil && !strings.Contains(m.info.Attribution, from.info.Attribution) {
		m.info.Attribution = strings.TrimSpace(m.info.Attribution + " Name features: " + from.info.Attribution)
	}
	if m.annex.TypicalWords, err = findTypicalWords(m, data.train); err != nil {
		return nil, err
	}
	return m, tuneThreshold(m, data.dev)
}

// check finds what is wrong with the options before any row is read.
func (o *TrainOptions) check() (architecture, error) {
	name := cmp.Or(strings.ToLower(o.Architecture), defaultArchitecture)
	i := slices.Index(Architectures(), name)
	var err error
	switch {
	case i < 0:
		err = fmt.Errorf("%.60q is not an architecture; there are %s", o.Architecture, strings.Join(Architectures(), ", "))
	case o.Epochs < 0:
		err = fmt.Errorf("cannot train for %d epochs", o.Epochs)
	case o.BatchSize < 0 || o.BatchSize > maxBatchSize:
		err = fmt.Errorf("a batch has from 1 to %d rows, not %d", maxBatchSize, o.BatchSize)
	case name != defaultArchitecture && (o.From != nil || o.Checkpoint != ""):
		err = fmt.Errorf("only the default network can start from another model or keep a checkpoint, not %s", name)
	case o.From != nil && o.From.info.Architecture != defaultArchitecture:
		err = fmt.Errorf("the model to start from must be a default network, not %s", o.From.info.Architecture)
	default:
		return architectures()[i], nil
	}
	return architecture{}, err
}

// trainingData numbers tags by their place in tags. Dev may have further ones.
type trainingData struct {
	train, dev []example
	tags       []string
	sources    int
}

func readTrainingData(ctx context.Context, train, dev Examples, random *rand.Rand) (*trainingData, error) {
	tags, sources := newVocabulary(), newVocabulary()
	examples, err := readNamed(ctx, train, tags, sources)
	if err != nil {
		return nil, err
	}
	data := &trainingData{train: examples, tags: sortTags(examples, tags)}
	switch {
	case len(examples) == 0:
		return nil, errors.New("there are no places with a name to train on")
	case len(data.tags) == 0:
		return nil, errors.New("no place has a tag to train on")
	case len(data.tags) > maxTags:
		return nil, fmt.Errorf("there are %d different tags, and a model takes at most %d", len(data.tags), maxTags)
	}
	shuffle(examples, random)

	const devShare, mostHeldOut, fewestHeldOut = 20, 20_000, 50
	if dev != nil {
		if data.dev, err = readNamed(ctx, dev, newVocabulary(data.tags...), newVocabulary()); err != nil {
			return nil, fmt.Errorf("dev: %w", err)
		}
		if len(data.dev) == 0 {
			return nil, errors.New("dev has no places with a name")
		}
	} else if heldOut := min(len(examples)/devShare, mostHeldOut); heldOut >= fewestHeldOut {
		data.dev, data.train = examples[:heldOut], examples[heldOut:]
	}
	data.sources = len(sources.names)
	return data, nil
}

func shuffle[T any](examples []T, random *rand.Rand) {
	random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
}

// tuneThreshold records the best threshold on dev, and the scores there.
func tuneThreshold(m *Model, dev []example) error {
	if len(dev) == 0 {
		return nil
	}
	counts, scorer := newTally(m.tags), NewCPUScorer(m)
	defer scorer.Close()
	if err := counts.score(scorer, dev); err != nil {
		return err
	}
	best := counts.best()
	scores := DevScores{Examples: len(dev), FloatF1: best.F1, QuantizedF1: best.F1, Precision: best.Precision, Recall: best.Recall, MacroF1: best.MacroF1}
	if m.info.Dev != nil {
		scores.FloatF1 = m.info.Dev.FloatF1
	}
	m.info.Threshold, m.info.Dev = best.Threshold, &scores
	return nil
}
