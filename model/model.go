package model

import (
	"errors"

	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/quant"
)

// DefaultThreshold is the score from which a tag is more likely right than wrong.
const DefaultThreshold = 0.5

// NeighbourArchitecture names the models that hold their training rows' name trigrams, countries and tags.
const NeighbourArchitecture = arch.NeighbourName

// Architectures lists the values of Info.Architecture, the default first.
func Architectures() []string { return arch.Names() }

// Model is a trained model of any architecture, with its vocabulary. It never changes,
// and is safe for concurrent use.
type Model struct{ parts Parts }

// Parts are what a Model is made of.
type Parts struct {
	Info         Info
	Tags         []string // in byte order
	TypicalWords string   // as package insight stores them
	Body         arch.Body
}

// New checks that the parts fit together. The caller must not change them afterwards.
func New(parts Parts) (*Model, error) {
	if err := parts.Body.Prepare(len(parts.Tags)); err != nil {
		return nil, err
	}
	if !(parts.Info.Threshold > 0 && parts.Info.Threshold < 1) {
		return nil, errors.New("the threshold is out of range")
	}
	return &Model{parts}, nil
}

// Parts returns what the model is made of. The caller must not change what they point to.
func (m *Model) Parts() Parts { return m.parts }

// Tags returns the vocabulary, in byte order. The caller must not change it.
func (m *Model) Tags() []string { return m.parts.Tags }

// Info says how the model was made.
func (m *Model) Info() Info { return m.parts.Info }

// Network returns the weights, for a back end, or nil if the model is no neural
// network. The caller must not change them.
func (m *Model) Network() *quant.Network {
	if neural, ok := m.parts.Body.(arch.Neural); ok {
		return neural.Quantized()
	}
	return nil
}
