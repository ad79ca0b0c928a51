package arch

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// paperFeatureVersion identifies what vectorize.PaperExtractor makes.
const paperFeatureVersion = 1

// Paper is any of the paper's networks.
type Paper struct {
	System    paper.System
	NameKeys  []uint32
	Countries []geo.Country
	Network   quant.Network

	Encoder *paper.Encoder // made from the above by Prepare
}

func newPaper(system paper.System) *Paper {
	lstms := len((&paper.Encoder{System: system}).Shape().Tokens)
	return &Paper{System: system, Network: quant.Network{Paper: &quant.Paper{LSTMs: make([]quant.LSTM, lstms)}}}
}

// FeatureVersion is apart from that of the default network, whose features may change alone.
func (b *Paper) FeatureVersion() int { return paperFeatureVersion }

// Settings implements Body.
func (b *Paper) Settings() any {
	return &struct {
		Countries *[]geo.Country `json:"countries"`
	}{&b.Countries}
}

// Arrays implements Body.
func (b *Paper) Arrays() []Array {
	p := b.Network.Paper
	arrays := []Array{copiedArray("name.keys", &b.NameKeys), viewedArray("features", &p.Features)}
	for k := range p.LSTMs {
		l, input := &p.LSTMs[k], [...]string{"name", "hours"}[k]
		arrays = append(arrays, viewedArray(input+".table", &l.Table), copiedArray(input+".multipliers", &l.TableMultipliers))
		arrays = append(arrays, layerArrays(input+".recurrent", &l.Recurrent)...)
	}
	return append(arrays, headArrays(&b.Network)...)
}

// Prepare implements Body.
func (b *Paper) Prepare(tags int) (err error) {
	n := &b.Network
	n.Tags = tags
	if err := n.Validate(); err != nil {
		return err
	}
	if b.Encoder, err = paper.NewEncoder(b.System, b.NameKeys, b.Countries); err != nil {
		return err
	}
	shape := b.Encoder.Shape()
	fits := func(l quant.LSTM, tokens int) bool { return l.Tokens() == tokens }
	if !slices.EqualFunc(n.Paper.LSTMs, shape.Tokens, fits) || len(n.Paper.Features) != shape.Features*n.Hidden.Width() {
		return errors.New("a vocabulary does not match its table")
	}
	return nil
}

// Cultures implements Body.
func (b *Paper) Cultures() []geo.Country { return b.Countries }

// Quantized implements Neural.
func (b *Paper) Quantized() *quant.Network { return &b.Network }

// NewCPUBackend implements Body.
func (b *Paper) NewCPUBackend() quant.Backend {
	return cpu.NewBackend(&b.Network, cpu.Supported()[0])
}

// NewFeaturizer implements Body.
func (b *Paper) NewFeaturizer() Featurizer {
	return &paperFeaturizer{encoder: b.Encoder, workspaces: sync.Pool{New: func() any { return new(paperWorkspace) }}}
}

type paperFeaturizer struct {
	encoder    *paper.Encoder
	workspaces sync.Pool
}

type paperWorkspace struct {
	extractor vectorize.PaperExtractor
	inputs    paper.Inputs
}

func (f *paperFeaturizer) Featurize(batch *quant.Batch, places []*vectorize.Place, unreadableHours []bool) {
	w, _ := f.workspaces.Get().(*paperWorkspace)
	defer f.workspaces.Put(w)
	for i, place := range places {
		unreadableHours[i] = f.encoder.Encode(&w.inputs, place, &w.extractor)
		for k, tokens := range w.inputs.Sequences {
			lists := batch.Tokens(k)
			lists.Items = append(lists.Items, tokens...)
			lists.End()
		}
		for j, row := range w.inputs.Features {
			// The product is exact, so every processor rounds it alike.
			value := math.RoundToEven(float64(w.inputs.Values[j]) * quant.ValueUnit)
			batch.Features.Items = append(batch.Features.Items, quant.NewFeature(row, int8(value)))
		}
		batch.Features.End()
	}
}
