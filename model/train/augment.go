package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

// augmenter hides parts of examples at random, so that the network learns to
// answer for places that it has not seen, and without any of its inputs.
type augmenter struct {
	recipe    *recipe
	gaps      *sourceGaps
	model     *floatModel
	source    rand.PCG
	random    *rand.Rand
	extractor vectorize.Extractor
	words     []string
	scratch   []float32
	own       []int32 // the rows of the last example's own culture, which no dropout reaches
}

func (a *augmenter) start(seed, stream uint64) {
	a.source.Seed(seed, stream)
	a.random = rand.New(&a.source)
}

func (a *augmenter) chance(p float64) bool { return a.random.Float64() < p }

// augment replaces the bags with those of what is left of an example.
func (a *augmenter) augment(name, context *network.Bag, e *dataset.Row, repeated bool) {
	const faintDropout = 0.8
	r, place := a.recipe, a.place(e)
	features := a.extractor.Extract(&place)
	if a.chance(r.regionOnly) {
		features.KeepRegion()
	}
	a.own, features.Own = a.model.encoder.AppendOwnRows(a.own[:0], features), 0
	a.model.lookUp(name, context, features)

	dropout := r.dropout
	if repeated {
		dropout = r.repeatedDropout
	}
	a.dropRare(name)
	name.Drop(&a.source, dropout.name)
	// A culture is never dropped: the network would learn to guess it from the name, and ignore a swap.
	if place.Culture == 0 {
		context.Drop(&a.source, dropout.context)
	} else if a.model.encoder.CultureRowsStart(context.Rows) < len(context.Rows) && a.chance(r.faintName) {
		name.Drop(&a.source, faintDropout)
	}
}

func (a *augmenter) place(e *dataset.Row) vectorize.Place {
	r, place, countries := a.recipe, a.gaps.fill(e, a.random), a.model.encoder.Countries
	if a.chance(r.withoutHours) {
		place.Hours = ""
	}
	if draw := a.random.Float64(); draw < r.withoutLocation {
		place.HasPosition, place.Culture = false, 0
	} else if draw < r.withoutLocation+r.countryOnly {
		place.HasPosition, place.Culture = false, place.Country()
	}
	if e.Chain && len(countries) > 0 && a.chance(r.chainAbroad) {
		place.HasPosition, place.Culture = false, countries[a.random.IntN(len(countries))]
	}
	place.Own = a.ownCulture(place.Own)
	place.Name = a.dropWords(place.Name)
	return place
}

// dropWords keeps at least one.
func (a *augmenter) dropWords(name string) string {
	a.words = slices.AppendSeq(a.words[:0], strings.FieldsSeq(insight.ReadPart(name)))
	all := len(a.words)
	if all < 2 {
		return name
	}
	kept := slices.DeleteFunc(a.words, func(string) bool { return a.chance(a.recipe.wordDropout) })
	if len(kept) == 0 || len(kept) == all {
		return name
	}
	return strings.Join(kept, " ")
}

func (a *augmenter) dropRare(name *network.Bag) {
	rare, kept := int(math.Exp(a.random.Float64()*math.Log(a.recipe.rareCount))), 0
	counts := a.model.nameCounts
	for _, row := range name.Rows {
		name.Rows[kept] = row
		if int(counts[row]) > rare {
			kept++
		}
	}
	name.Rows, name.Weight = name.Rows[:kept], nameWeight(kept)
}
