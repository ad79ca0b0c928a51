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
	recipe      *recipe
	substitutes *substitutes
	affixes     *nameAffixes
	model       *floatModel
	source      rand.PCG
	random      *rand.Rand
	extractor   vectorize.Extractor
	words       []string
	own         []int32 // the rows of the last example's own culture, which no dropout reaches
	movedAbroad bool    // the last example is shown in a country that is not its own
	withoutTags bool    // the last example is shown without its tags
	fetched     int32   // keeps the compiler from dropping the reads of fetch
}

func (a *augmenter) start(seed uint64) {
	a.source.Seed(seed, 0)
	a.random = rand.New(&a.source)
}

// fetch touches the memory of each example, so that their cache misses overlap.
func (a *augmenter) fetch(cases []trainingCase) {
	for _, c := range cases {
		a.fetched += int32(c.row.Place.Name[0]) + int32(c.row.Kind)
		if c.row.Place.Hours != "" {
			a.fetched += int32(c.row.Place.Hours[0])
		}
		if len(c.row.Tags) > 0 {
			a.fetched += c.row.Tags[0]
		}
	}
}

func (a *augmenter) chance(p float64) bool { return a.random.Float64() < p }

// augment replaces the bags with those of what is left of an example.
func (a *augmenter) augment(name, context *network.Bag, e *dataset.Row, repeated bool) {
	const heavyDropout = 0.8
	r, place := a.recipe, a.place(e, repeated)
	features := a.extractor.Extract(&place)
	// A place that was moved abroad must not teach what its words mean in that country.
	if a.movedAbroad {
		features.Culture = features.Culture[:0]
	}
	inNewCountry := false
	if e.Kind != dataset.Brand && a.chance(r.regionOnly) {
		inNewCountry = place.HasPosition && a.substitutes.isMinor(features.Country) && a.chance(r.asNewCountry)
		features.KeepRegion()
	}
	a.withoutTags = e.Kind != dataset.Place && a.chance(r.withoutTags)
	a.own, features.Own = a.model.encoder.AppendOwnRows(a.own[:0], features), 0
	a.model.lookUp(name, context, features)

	dropout := r.dropout
	if repeated {
		dropout = r.repeatedDropout
	}
	if e.Kind == dataset.Place {
		a.dropRare(name, inNewCountry)
	}
	name.Drop(&a.source, dropout.name)
	// A culture is never dropped: the network would learn to guess it from the name, and ignore a swap.
	if place.Culture == 0 {
		context.Drop(&a.source, dropout.context)
	} else if e.Kind == dataset.Place && a.model.encoder.CultureRowsStart(context.Rows) < len(context.Rows) && a.chance(r.mostOfNameDropped) {
		name.Drop(&a.source, heavyDropout)
	}
	// Names differ between cultures too, and would take all the credit for what an own culture says alone.
	if len(a.own) > 0 && a.chance(mostlyOwnCulture) {
		a.own = a.own[:1]
		name.Drop(&a.source, heavyDropout)
	}
}

// place returns the example's place with some of its inputs swapped or left out.
func (a *augmenter) place(e *dataset.Row, repeated bool) vectorize.Place {
	r, place, countries := a.recipe, a.relocate(e), a.model.encoder.Countries
	if place.Hours == "" && (e.ClearName || e.Kind != dataset.Place) && a.chance(a.substitutes.hoursShare) {
		place.Hours = a.substitutes.hoursFor(e.Tags, a.random)
	}
	if a.chance(r.withoutHours) {
		place.Hours = ""
	}
	// Repeated examples come from few sources. Showing them less often with only a country keeps the network from
	// taking the habits of one source for those of the whole country.
	countryOnly := r.countryOnly
	if repeated {
		countryOnly /= float64(r.repeats)
	}
	if draw := a.random.Float64(); draw < r.withoutLocation {
		place.HasPosition, place.Culture = false, 0
	} else if draw < r.withoutLocation+countryOnly {
		place.HasPosition, place.Culture = false, place.Country()
	}
	if e.Chain && len(countries) > 0 && a.chance(r.chainAbroad) {
		place.HasPosition, place.Culture, a.movedAbroad = false, pick(a.random, countries), false
	}
	place.Own = a.ownCulture(place.Own)
	place.Name = a.name(e)
	return place
}

// relocate returns the example's place, perhaps with the position of another.
func (a *augmenter) relocate(e *dataset.Row) vectorize.Place {
	place, world := e.Place, &a.substitutes.world
	a.movedAbroad = e.Kind == dataset.Word
	switch {
	case e.Kind == dataset.Place && place.HasPosition:
		move(&place, a.destinations(e), a.random)
	case e.Kind != dataset.Place && place.Culture == 0:
		move(&place, world.positions, a.random)
	case e.Kind != dataset.Place:
		if positions := a.substitutes.in(place.Culture).positions; len(positions) > 0 {
			place.Culture = 0
			move(&place, positions, a.random)
		}
	}
	return place
}

// destinations returns the positions to which a real place may move this time, if any.
func (a *augmenter) destinations(e *dataset.Row) []point {
	moves, world := a.recipe.unclearMoves, &a.substitutes.world
	if e.ClearName {
		moves = a.recipe.clearMoves
	}
	switch country := a.substitutes.in(e.Place.Country()); {
	case a.chance(moves.abroad):
		a.movedAbroad = true
		return world.positions
	case a.chance(world.chanceOfMove(moves.oneSidedAbroad)):
		a.movedAbroad = true
		return world.oneSided
	case a.chance(country.chanceOfMove(moves.oneSided)):
		return country.oneSided
	case a.chance(moves.inCountry):
		return country.positions
	}
	return nil
}

// name returns the example's name as someone else might have written it.
func (a *augmenter) name(e *dataset.Row) string {
	const ownName = 0.5 // the share of words that stand beside the place's own name
	const furtherAffix = 0.3
	r, name := a.recipe, e.Place.Name
	switch e.Kind {
	case dataset.Place:
		name = a.dropWords(name)
	case dataset.Word:
		if a.chance(ownName / 2) {
			name = a.affixes.word(a.random) + " " + name
		} else if a.chance(ownName / (2 - ownName)) {
			name += " " + a.affixes.word(a.random)
		}
	case dataset.Brand:
	}
	if a.chance(r.secondName) {
		name += " " + a.substitutes.secondName(e.Tags, a.random)
	}
	for chance := r.withAffix; a.chance(chance); chance = furtherAffix {
		name = a.affixes.add(name, a.random)
	}
	return name
}

// dropWords removes words of a name at random, but keeps at least one.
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

// dropRare removes the name features that are rarer than a random count. In a new country, only their uses
// outside their main country count.
func (a *augmenter) dropRare(name *network.Bag, inNewCountry bool) {
	rare, kept := int(math.Exp(a.random.Float64()*math.Log(a.recipe.rareCount))), 0
	counts := a.model.nameCounts
	for _, row := range name.Rows {
		name.Rows[kept] = row
		count := counts[row].all
		if inNewCountry {
			count = counts[row].abroad
		}
		if int(count) > rare {
			kept++
		}
	}
	name.Rows, name.Weight = name.Rows[:kept], nameWeight(kept)
}
