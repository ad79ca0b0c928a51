package model

import (
	"errors"

	"github.com/pgtags/pgtags/model/quant"
)

// defaultArchitecture names the network of package quant in model files.
const defaultArchitecture = "default"

// Model is a trained, quantised network with its vocabulary. It never changes,
// and is safe for concurrent use.
type Model struct {
	info    Info
	tags    []string
	encoder encoder
	network quant.Network
}

// Info says how a model was made.
type Info struct {
	Architecture string     `json:"architecture"`
	Attribution  string     `json:"attribution,omitempty"` // the credit that its data requires
	Command      string     `json:"command,omitempty"`
	Examples     int        `json:"examples"` // trained on
	Epochs       int        `json:"epochs"`
	Threshold    float64    `json:"threshold"`     // gave the best micro-F1 on dev; 0.5 without dev
	Dev          *DevScores `json:"dev,omitempty"` // nil if there were too few examples to hold any out
}

// DevScores are the best micro-F1 on dev, from 0 to 1, before and after quantising.
type DevScores struct {
	Examples    int     `json:"examples"`
	FloatF1     float64 `json:"float_f1"`
	QuantizedF1 float64 `json:"quantized_f1"`
}

// Tags returns the vocabulary, in byte order. The caller must not change it.
func (m *Model) Tags() []string { return m.tags }

// Info says how the model was made.
func (m *Model) Info() Info { return m.info }

// Network returns the weights, for a back end. The caller must not change them.
func (m *Model) Network() *quant.Network { return &m.network }

// validate checks that no look-up can leave its table.
func (m *Model) validate() error {
	n := &m.network
	if err := n.Validate(); err != nil {
		return err
	}
	if len(m.encoder.names) == 0 || m.encoder.names.rows() != len(n.Name.Table)/n.Name.Width ||
		len(m.encoder.contexts) == 0 || m.encoder.contextRows() != len(n.Context.Table)/n.Context.Width {
		return errors.New("a dictionary does not match its table")
	}
	if !(m.info.Threshold > 0 && m.info.Threshold < 1) {
		return errors.New("the threshold is out of range")
	}
	return nil
}
