package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/vectorize"
)

// disguiser hides parts of examples at random, so that the network learns to
// answer for places that it has not seen, and without any of its inputs.
type disguiser struct {
	recipe    *recipe
	gaps      *sourceGaps
	model     *floatModel
	source    rand.PCG
	random    *rand.Rand
	extractor vectorize.Extractor
	words     []string
	scratch   []float32
}

func (d *disguiser) start(seed, stream uint64) {
	d.source.Seed(seed, stream)
	d.random = rand.New(&d.source)
}

func (d *disguiser) chance(p float64) bool { return d.random.Float64() < p }

// disguise replaces the bags with those of what is left of an example.
func (d *disguiser) disguise(name, context *network.Bag, e *example, repeated bool) {
	const faintDropout = 0.8
	r, place := d.recipe, d.place(e)
	features := d.extractor.Extract(&place)
	if d.chance(r.regionOnly) {
		features.KeepRegion()
	}
	d.model.lookUp(name, context, features)

	dropout := r.dropout
	if repeated {
		dropout = r.repeatedDropout
	}
	d.dropRare(name)
	name.Drop(&d.source, dropout.name)
	// A culture is never dropped: the network would learn to guess it from the name, and ignore a swap.
	if place.Culture == 0 {
		context.Drop(&d.source, dropout.context)
	} else if d.model.encoder.cultureRowsStart(context.Rows) < len(context.Rows) && d.chance(r.faintName) {
		name.Drop(&d.source, faintDropout)
	}
}

func (d *disguiser) place(e *example) vectorize.Place {
	r, place, countries := d.recipe, d.gaps.fill(e, d.random), d.model.encoder.countries
	if d.chance(r.withoutHours) {
		place.Hours = ""
	}
	if draw := d.random.Float64(); draw < r.withoutLocation {
		place.HasPosition, place.Culture = false, 0
	} else if draw < r.withoutLocation+r.countryOnly {
		place.HasPosition, place.Culture = false, place.Country()
	}
	if e.chain && len(countries) > 0 && d.chance(r.chainAbroad) {
		place.HasPosition, place.Culture = false, countries[d.random.IntN(len(countries))]
	}
	place.Name = d.dropWords(place.Name)
	return place
}

// dropWords keeps at least one.
func (d *disguiser) dropWords(name string) string {
	d.words = slices.AppendSeq(d.words[:0], strings.FieldsSeq(readPart(name)))
	all := len(d.words)
	if all < 2 {
		return name
	}
	kept := slices.DeleteFunc(d.words, func(string) bool { return d.chance(d.recipe.wordDropout) })
	if len(kept) == 0 || len(kept) == all {
		return name
	}
	return strings.Join(kept, " ")
}

func (d *disguiser) dropRare(name *network.Bag) {
	rare, kept := int(math.Exp(d.random.Float64()*math.Log(d.recipe.rareCount))), 0
	counts := d.model.nameCounts
	for _, row := range name.Rows {
		name.Rows[kept] = row
		if int(counts[row]) > rare {
			kept++
		}
	}
	name.Rows, name.Weight = name.Rows[:kept], nameWeight(kept)
}
