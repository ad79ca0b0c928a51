// Package arch holds what each architecture has learnt, in the form that is stored and scored.
package arch

import (
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Body is what one architecture has learnt. Everything else in a model and its
// scorer is common to all: the file, batches, thresholds and the order of tags.
type Body interface {
	// FeatureVersion changes whenever the same place would be featurised differently.
	FeatureVersion() int
	// Settings returns a pointer to a struct whose JSON fields join the file's
	// header. A reader fills it before it asks for the arrays.
	Settings() any
	Arrays() []Array
	// Prepare runs after training or reading. It derives what the file does
	// not hold, and checks that no look-up can leave its table.
	Prepare(tags int) error
	// Cultures lists the countries that it has learnt, in order. Any other is as none.
	Cultures() []geo.Country
	NewFeaturizer() Featurizer
	NewCPUBackend() quant.Backend
}

// Neural is a Body that package quant describes, so any device can run it.
type Neural interface {
	Body
	Quantized() *quant.Network
}

// Featurizer turns places into the inputs of a back end. It is safe for concurrent use.
type Featurizer interface {
	// Featurize appends the inputs of each place to an empty batch, and notes whose hours it could not read.
	Featurize(batch *quant.Batch, places []*vectorize.Place, unreadableHours []bool)
}

type architecture struct {
	name    string
	newBody func() Body
}

func architectures() []architecture {
	all := []architecture{
		{DefaultName, func() Body { return new(Default) }},
		{NeighbourName, func() Body { return new(Neighbour) }},
	}
	for _, system := range paper.Systems() {
		all = append(all, architecture{system.Architecture, func() Body { return newPaper(system) }})
	}
	return all
}

// Names lists the architectures, the default first.
func Names() []string {
	var names []string
	for _, a := range architectures() {
		names = append(names, a.name)
	}
	return names
}

// New returns an empty body, or nil for an unknown architecture.
func New(name string) Body {
	for _, a := range architectures() {
		if a.name == name {
			return a.newBody()
		}
	}
	return nil
}
