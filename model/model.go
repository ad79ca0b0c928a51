package model

import (
	"cmp"
	"errors"

	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// DefaultThreshold is the score from which a tag is more likely right than wrong.
const DefaultThreshold = 0.5

// NeighbourArchitecture names the models that hold their training rows' name trigrams, countries and tags.
const NeighbourArchitecture = arch.NeighbourName

// Architectures lists the values of Info.Architecture, the default first.
func Architectures() []string { return arch.Names() }

// Model is a trained model of any architecture, with its vocabulary. It never changes,
// and is safe for concurrent use.
type Model struct {
	parts                   Parts
	taxonomy, forUnlabelled *Taxonomy
	// file is what the model was parsed from, if it was.
	file []byte
}

// Parts are what a Model is made of.
type Parts struct {
	Info         Info
	Tags         []string      // in byte order
	Tree         *tagtree.Tree // nil stands for the DefaultTree
	TypicalWords string        // as package insight stores them
	OwnCultures  vectorize.OwnCultures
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
	m := &Model{parts: parts, forUnlabelled: NewTaxonomy(parts.Tags, cmp.Or(parts.Tree, StarterTree()))}
	m.taxonomy = m.forUnlabelled
	if parts.Tree == nil && DefaultTree(parts.Tags) == nil {
		m.taxonomy = NewTaxonomy(parts.Tags, new(tagtree.Tree))
	}
	if encoder := m.knownEncoder(); encoder != nil && encoder.Known != len(m.taxonomy.numbers) {
		return nil, errors.New("the known tags do not match their table")
	}
	if body, ok := parts.Body.(*arch.Default); ok && body.Encoder.Own != len(parts.OwnCultures.Names()) {
		return nil, errors.New("the cultures do not match their table")
	}
	return m, nil
}

// Parts returns what the model is made of. The caller must not change what they point to.
func (m *Model) Parts() Parts { return m.parts }

// Tags returns the vocabulary, in byte order. The caller must not change it.
func (m *Model) Tags() []string { return m.parts.Tags }

// Taxonomy returns the vocabulary in the model's tree.
func (m *Model) Taxonomy() *Taxonomy { return m.taxonomy }

// ForUnlabelled returns the taxonomy whose groups Example.Unlabelled names: the
// model's own, or the starter's groups if it has no tree.
func (m *Model) ForUnlabelled() *Taxonomy { return m.forUnlabelled }

// Cultures lists the countries that the model has learnt, in order. As a culture, any other
// gets the answer for none. The caller must not change it.
func (m *Model) Cultures() []geo.Country { return m.parts.Body.Cultures() }

// OwnCultures are those of the user's own that the model was trained on.
func (m *Model) OwnCultures() *vectorize.OwnCultures { return &m.parts.OwnCultures }

// ReadsOwnCultures reports whether the model has own cultures that change its scores. Architectures other than the
// default accept them and ignore them.
func (m *Model) ReadsOwnCultures() bool {
	return len(m.OwnCultures().Names()) > 0 && m.Info().Architecture == arch.DefaultName
}

// ReadsKnown reports whether known tags change the model's scores.
func (m *Model) ReadsKnown() bool { return m.knownEncoder() != nil }

func (m *Model) knownEncoder() *arch.Encoder {
	if body, ok := m.parts.Body.(*arch.Default); ok && body.Encoder.Known > 0 {
		return &body.Encoder
	}
	return nil
}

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
