// Package model trains, stores and runs the networks that tag places.
package model

import (
	"context"
	"errors"
	"iter"

	"github.com/pgtags/pgtags/vectorize"
)

var errUnfinished = errors.New("model: not implemented yet")

// Model is a trained network with its vocabulary.
type Model struct{ info Info }

// Info says how a model was made.
type Info struct {
	Architecture, Attribution, Command string
	Examples, Epochs                   int
	Threshold                          float64
	Dev                                *DevScores
}

// DevScores are measured at the end of training.
type DevScores struct {
	Examples             int
	FloatF1, QuantizedF1 float64
}

// Example is a place with its true tags.
type Example struct {
	Place      vectorize.Place
	Tags       []string
	Unlabelled []string
	Source     string
}

// Examples is a stream of examples, read once.
type Examples = iter.Seq2[Example, error]

// TrainOptions configure Train.
type TrainOptions struct {
	Dev                  Examples
	Seed                 uint64
	Epochs               int
	Attribution, Command string
	Progress             func(Progress)
}

// Progress reports on training.
type Progress struct {
	Epoch, Epochs, Done, Total int
	Loss                       float64
}

// Scores are micro-averaged, but for MacroF1.
type Scores struct{ Threshold, Precision, Recall, F1, MacroF1 float64 }

// Evaluation is the result of Evaluate.
type Evaluation struct {
	Examples, UnreadableHours, UnknownTags int
	Default, Tuned                         Scores
}

// Starter returns the built-in model.
func Starter() (*Model, error) { return nil, errUnfinished }

// Load reads a model file.
func Load(string) (*Model, error) { return nil, errUnfinished }

// Tags returns the vocabulary.
func (m *Model) Tags() []string { return nil }

// Info says how the model was made.
func (m *Model) Info() Info { return m.info }

// Save writes the model file.
func (m *Model) Save(string) error { return errUnfinished }

// NewCPUScorer scores on the processor.
func NewCPUScorer(*Model) Scorer { return nil }

// Train fits a model.
func Train(context.Context, Examples, TrainOptions) (*Model, error) { return nil, errUnfinished }

// Evaluate scores a model.
func Evaluate(context.Context, *Model, Examples) (Evaluation, error) {
	return Evaluation{}, errUnfinished
}
