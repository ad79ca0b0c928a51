package train

import (
	"math"
	"math/rand/v2"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// substitutes are the positions, hours and names of the examples, which the augmenter gives to other examples.
//
// Data is often one-sided: a file of restaurants may be all that it has of a city, and most of its rows with
// hours. The network would then learn that nothing else exists there. So a place whose name clearly tells its kind
// is often shown at another position, or with the hours of another place of its kind. For an unclear name,
// position and hours still count.
type substitutes struct {
	world      area
	inCountry  map[geo.Country]*area
	withTag    [][]*dataset.Row // by tag
	hours      [][]string       // by tag
	allHours   []string
	hoursShare float64 // of the examples that have hours
}

type point struct{ lat, lon float64 }

// area has the positions of some examples, and those of them where the examples are one-sided.
type area struct{ positions, oneSided []point }

func (a *area) add(at point, oneSided bool) {
	a.positions = append(a.positions, at)
	if oneSided {
		a.oneSided = append(a.oneSided, at)
	}
}

// chanceOfMove is the chance of moving a place to the area's one-sided cells, so that these get movesPerPlace
// moved places for each of their own.
func (a *area) chanceOfMove(movesPerPlace float64) float64 {
	const most = 0.5
	return min(movesPerPlace*ratio(len(a.oneSided), len(a.positions)), most)
}

// cellOf gives a square about the size of a city.
func cellOf(p *vectorize.Place) point {
	const perDegree = 4
	return point{math.Floor(p.Lat * perDegree), math.Floor(p.Lon * perDegree)}
}

// findOneSided lists the cells whose places are of one kind far more often than any two places are.
func findOneSided(examples []dataset.Row) map[point]bool {
	const fewestPlaces, margin = 10, 0.2
	var all tagAgreement
	cells := map[point]tagAgreement{}
	for i := range examples {
		if e := &examples[i]; e.Place.HasPosition {
			cell := cells[cellOf(&e.Place)]
			cell.add(e.Tags)
			all.add(e.Tags)
			cells[cellOf(&e.Place)] = cell
		}
	}
	oneSided := map[point]bool{}
	for at, cell := range cells {
		oneSided[at] = cell.count >= fewestPlaces && cell.chance() > all.chance()+margin
	}
	return oneSided
}

func findSubstitutes(data *trainingData) *substitutes {
	s := &substitutes{inCountry: map[geo.Country]*area{}, withTag: make([][]*dataset.Row, len(data.tags)), hours: make([][]string, len(data.tags))}
	oneSided := findOneSided(data.train)
	for i := range data.train {
		e := &data.train[i]
		if e.Place.HasPosition {
			country := geo.Locate(e.Place.Lat, e.Place.Lon)
			at := point{e.Place.Lat, e.Place.Lon}
			if s.inCountry[country] == nil {
				s.inCountry[country] = new(area)
			}
			s.world.add(at, oneSided[cellOf(&e.Place)])
			s.inCountry[country].add(at, oneSided[cellOf(&e.Place)])
		}
		if e.Place.Hours != "" {
			s.allHours = append(s.allHours, e.Place.Hours)
		}
		for _, tag := range e.Tags {
			s.withTag[tag] = append(s.withTag[tag], e)
			if e.Place.Hours != "" {
				s.hours[tag] = append(s.hours[tag], e.Place.Hours)
			}
		}
	}
	s.hoursShare = ratio(len(s.allHours), len(data.train))
	return s
}

// isMinor reports whether a country has under a quarter of all positions.
func (s *substitutes) isMinor(country geo.Country) bool {
	return len(s.in(country).positions) < len(s.world.positions)/4
}

func (s *substitutes) in(country geo.Country) *area {
	if a := s.inCountry[country]; a != nil {
		return a
	}
	return new(area)
}

// move gives a place the position of one of the others, if there are any.
func move(place *vectorize.Place, others []point, random *rand.Rand) {
	if len(others) > 0 {
		other := pick(random, others)
		place.Lat, place.Lon, place.HasPosition = other.lat, other.lon, true
	}
}

// hoursFor returns those of a place with one of the tags, or else of any place. Some place must have hours.
func (s *substitutes) hoursFor(tags []int32, random *rand.Rand) string {
	if len(tags) > 0 {
		if hours := s.hours[pick(random, tags)]; len(hours) > 0 {
			return pick(random, hours)
		}
	}
	return pick(random, s.allHours)
}

// secondName returns the name of a place with the same tags, as if in a second language, or none.
func (s *substitutes) secondName(tags []int32, random *rand.Rand) string {
	if len(tags) != 1 || len(s.withTag[tags[0]]) == 0 {
		return ""
	}
	if other := pick(random, s.withTag[tags[0]]); len(other.Tags) == 1 {
		return other.Place.Name
	}
	return ""
}
