package arch

import (
	"errors"
	"sync"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// DefaultName names the network that sums hashed features.
const DefaultName = "default"

// knownFeatureVersion has the keys of vectorize.FeatureVersion 3, and may have rows for known tags and compressed tables.
const knownFeatureVersion = 4

// Default is the body of that network.
type Default struct {
	Encoder Encoder
	Network quant.Network
	// Compressed says that the file has the tables as Zstandard frames, at about half their size.
	Compressed bool
}

// FeatureVersion implements Body.
func (b *Default) FeatureVersion() int {
	if b.Encoder.Known > 0 || b.Compressed {
		return knownFeatureVersion
	}
	return vectorize.FeatureVersion
}

// Settings implements Body.
func (b *Default) Settings() any {
	return &struct {
		Countries    *[]geo.Country `json:"countries"`
		NameWidth    *int           `json:"name_width"`
		ContextWidth *int           `json:"context_width"`
		Known        *int           `json:"known"`
		Own          *int           `json:"own_culture_rows"`
		Compressed   *bool          `json:"compressed"`
	}{&b.Encoder.Countries, &b.Network.Name.Width, &b.Network.Context.Width, &b.Encoder.Known, &b.Encoder.Own, &b.Compressed}
}

// Arrays implements Body.
func (b *Default) Arrays() []Array {
	n := &b.Network
	return append([]Array{
		tableArray("name.table", &n.Name.Table, b.Compressed),
		copiedArray("name.dictionary", &b.Encoder.Names),
		copiedArray("name.multipliers", &n.Name.Multipliers),
		tableArray("context.table", &n.Context.Table, b.Compressed),
		copiedArray("context.dictionary", &b.Encoder.Contexts),
		copiedArray("culture.dictionary", &b.Encoder.Cultures),
		copiedArray("context.multipliers", &n.Context.Multipliers),
	}, headArrays(n)...)
}

// Prepare implements Body.
func (b *Default) Prepare(tags int) error {
	n, e := &b.Network, &b.Encoder
	n.Tags = tags
	if err := n.Validate(); err != nil {
		return err
	}
	if e.Known < 0 || e.Own < 0 || len(e.Names) == 0 || e.Names.Rows() != n.Name.Rows() || len(e.Contexts) == 0 || len(e.Cultures) == 0 || e.ContextRows() != n.Context.Rows() {
		return errors.New("a dictionary does not match its table")
	}
	return nil
}

// Cultures implements Body.
func (b *Default) Cultures() []geo.Country { return b.Encoder.Countries }

// Quantized implements Neural.
func (b *Default) Quantized() *quant.Network { return &b.Network }

// NewCPUBackend implements Body.
func (b *Default) NewCPUBackend() quant.Backend {
	return cpu.NewBackend(&b.Network, cpu.Supported()[0])
}

// NewFeaturizer implements Body.
func (b *Default) NewFeaturizer() Featurizer {
	return &defaultFeaturizer{
		encoder:    &b.Encoder,
		workspaces: sync.Pool{New: func() any { return new(workspace) }},
	}
}

type defaultFeaturizer struct {
	encoder    *Encoder
	workspaces sync.Pool
}

// workspace is the memory that one goroutine needs for one batch.
type workspace struct {
	extractor vectorize.Extractor
	nameKeys  []uint32 // of the place whose buckets are on their way to the cache
}

func (f *defaultFeaturizer) Featurize(batch *quant.Batch, places []*vectorize.Place, unreadableHours []bool) {
	w, _ := f.workspaces.Get().(*workspace)
	defer f.workspaces.Put(w)
	names := f.encoder.Names
	addName := func() {
		batch.Name.Items = names.AppendRows(batch.Name.Items, w.nameKeys)
		batch.Name.End()
	}
	for i, place := range places {
		features := w.extractor.Extract(place)
		unreadableHours[i] = features.UnreadableHours
		cpu.PrefetchBuckets(names, features.Name)
		if i > 0 {
			addName()
		}
		w.nameKeys = append(w.nameKeys[:0], features.Name...)
		batch.Context.Items = f.encoder.AppendContextRows(batch.Context.Items, features)
		batch.Context.End()
	}
	addName()
}
