package train

import (
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// sourceGaps makes up for one-sided sources, such as a file of nothing but
// restaurants. Left alone, the network would learn that every place in that
// file's city is a restaurant, and so is every place that has hours. So now and
// then a place of a kind that the source lacks is moved to that city, and a place
// without hours borrows those of another with its tag.
type sourceGaps struct {
	lacks        []lackedTags       // by source; nil unless it is one-sided
	spots        []sourceSpot       // where one-sided sources are nearly all there is
	hours        map[int32][]string // by tag
	move, borrow float64            // the chances
}

type sourceSpot struct {
	place  vectorize.Place
	source int32
}

// fill returns the example's place, perhaps moved or with borrowed hours.
func (g *sourceGaps) fill(e *dataset.Row, random *rand.Rand) vectorize.Place {
	place := e.Place
	if len(e.Tags) == 0 {
		return place
	}
	if random.Float64() < g.move {
		if spot := &g.spots[random.IntN(len(g.spots))]; g.lacks[spot.source].leavesOut(e) {
			place = spot.place
			place.Name, place.Hours = e.Place.Name, e.Place.Hours
		}
	}
	if place.Hours == "" && random.Float64() < g.borrow {
		if hours := g.hours[e.Tags[random.IntN(len(e.Tags))]]; len(hours) > 0 {
			place.Hours = hours[random.IntN(len(hours))]
		}
	}
	return place
}

func findSourceGaps(data *trainingData) *sourceGaps {
	const movesPerSpot, loansPerRow, highestChance = 1, 1, 0.3
	g := &sourceGaps{lacks: findLackedTags(data), hours: map[int32][]string{}}
	if !slices.ContainsFunc(g.lacks, func(tags lackedTags) bool { return tags != nil }) {
		return g
	}
	// Above zero, one-sided sources have over two thirds of an area's rows.
	surplus, oneSidedHours := map[area]int{}, 0
	for i := range data.train {
		e := &data.train[i]
		if e.Place.Hours != "" {
			for _, tag := range e.Tags {
				g.hours[tag] = append(g.hours[tag], e.Place.Hours)
			}
		}
		if g.lacks[e.Source] == nil {
			surplus[areaOf(&e.Place)] -= 2
			continue
		}
		surplus[areaOf(&e.Place)]++
		if e.Place.Hours != "" {
			oneSidedHours++
		}
	}
	for i := range data.train {
		if e := &data.train[i]; g.lacks[e.Source] != nil && surplus[areaOf(&e.Place)] > 0 {
			g.spots = append(g.spots, sourceSpot{e.Place, e.Source})
		}
	}
	g.move = min(movesPerSpot*ratio(len(g.spots), len(data.train)), highestChance)
	g.borrow = min(loansPerRow*ratio(oneSidedHours, len(data.train)), highestChance)
	return g
}

// area is half a degree square, or a culture.
type area struct {
	lat, lon int16
	culture  geo.Country
}

func areaOf(place *vectorize.Place) area {
	return area{int16(2 * (place.Lat + 90)), int16(2 * (place.Lon + 180)), place.Culture}
}

// lackedTags marks those that a source has under a fifth as often as all the data has.
type lackedTags []bool

func (l lackedTags) leavesOut(e *dataset.Row) bool {
	return len(e.Tags) > 0 && !slices.ContainsFunc(e.Tags, func(tag int32) bool { return !l[tag] })
}

// findLackedTags calls a source one-sided if it would leave out over two thirds of
// all the examples, or over a third while nearly all its own have one tag. Whole
// extracts of a region reach a half, so a lower limit would undo real differences.
// The examples are in random order.
func findLackedTags(data *trainingData) []lackedTags {
	const fewestRows, lackedBelow, sampleSize = 200, 0.2, 2000
	sample := data.train[:min(len(data.train), sampleSize)]
	bySource := make([][]*dataset.Row, data.sources)
	all := newTagRates(data.tags)
	for i := range data.train {
		e := &data.train[i]
		bySource[e.Source] = append(bySource[e.Source], e)
		all.add(e)
	}
	lacks := make([]lackedTags, data.sources)
	for source, examples := range bySource {
		if len(examples) < fewestRows {
			continue
		}
		own, lacked := newTagRates(data.tags), make(lackedTags, len(data.tags))
		for _, e := range examples {
			own.add(e)
		}
		for tag, count := range own.counts {
			lacked[tag] = float64(count) < lackedBelow*float64(own.recorded(tag))*ratio(all.counts[tag], all.recorded(tag))
		}
		leftOut := 0
		for i := range sample {
			if lacked.leavesOut(&sample[i]) {
				leftOut++
			}
		}
		oneKind := slices.Max(own.counts) > len(examples)*9/10
		if leftOut > len(sample)*2/3 || oneKind && leftOut > len(sample)/3 {
			lacks[source] = lacked
		}
	}
	return lacks
}
