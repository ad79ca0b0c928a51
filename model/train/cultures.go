package train

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// ownCultureRate is the peak learning rate of the rows of the user's own cultures.
const ownCultureRate = 0.12

// mostlyOwnCulture is the share of the examples with such a culture that lose most of their name features,
// and the rows that pair the culture with their words.
const mostlyOwnCulture = 0.25

// findOwnCultures reads the examples' cultures as countries if they all are. Otherwise each is one
// of the user's own, even if it looks like a country, as the codes of many provinces do.
func findOwnCultures(examples []dataset.Row) (vectorize.OwnCultures, error) {
	spellings := map[string]int{}
	for i := range examples {
		if text := examples[i].Place.CultureText; text != "" {
			spellings[text]++
		}
	}
	if areCountries(spellings) {
		return vectorize.OwnCultures{}, nil
	}
	// Each culture is named by its commonest spelling.
	byKey := map[string]string{}
	for _, text := range slices.Sorted(maps.Keys(spellings)) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return vectorize.OwnCultures{}, fmt.Errorf("culture %q has a control character, or is not UTF-8", text)
		}
		if key := vectorize.CultureKey(text); spellings[text] > spellings[byKey[key]] {
			byKey[key] = text
		}
	}
	if len(byKey) > vectorize.MaxOwnCultures {
		return vectorize.OwnCultures{}, fmt.Errorf("there are %d different cultures, and a model takes at most %d", len(byKey), vectorize.MaxOwnCultures)
	}
	return vectorize.NewOwnCultures(slices.Sorted(maps.Values(byKey)), areRegions(examples))
}

// areCountries reports whether the cultures are countries, apart from a few rare values. Those are taken for
// mistakes, which resolveCultures reports.
func areCountries(spellings map[string]int) bool {
	const mostMistaken, fewestIntended = 0.05, 100
	all, others := 0, 0
	for text, rows := range spellings {
		all += rows
		if geo.CountryOfCulture(text) == 0 {
			others += rows
			if rows >= fewestIntended {
				return false
			}
		}
	}
	return ratio(others, all) <= mostMistaken
}

// areRegions reports whether a place nearly always has the culture of one near it. It is
// Cohen's kappa for the neighbours along a Z-order curve, which suits districts and continents alike.
func areRegions(examples []dataset.Row) bool {
	const leastKappa = 0.7
	type spot struct {
		order   uint64
		culture int
	}
	var spots []spot
	numbers := map[string]int{}
	for i := range examples {
		if p := &examples[i].Place; p.HasPosition && p.CultureText != "" {
			key := vectorize.CultureKey(p.CultureText)
			numbers[key] = cmp.Or(numbers[key], len(numbers)+1)
			spots = append(spots, spot{zOrder(p.Lat, p.Lon), numbers[key]})
		}
	}
	slices.SortStableFunc(spots, func(a, b spot) int { return cmp.Compare(a.order, b.order) })
	rows, pairs, agreeing := make([]int, len(numbers)+1), 0, 0
	for i, s := range spots {
		rows[s.culture]++
		// Rows at one position are in the table's order, which may be by culture.
		if i > 0 && s.order != spots[i-1].order {
			pairs++
			if s.culture == spots[i-1].culture {
				agreeing++
			}
		}
	}
	byChance := 0.0
	for _, count := range rows {
		byChance += ratio(count, len(spots)) * ratio(count, len(spots))
	}
	return ratio(agreeing, pairs)-byChance > leastKappa*(1-byChance)
}

func zOrder(lat, lon float64) (order uint64) {
	const stepsPerDegree = 1 << 16
	y, x := uint64((lat+90)*stepsPerDegree), uint64((lon+180)*stepsPerDegree)
	for bit := range 32 {
		order |= (y>>bit&1)<<(2*bit+1) | (x>>bit&1)<<(2*bit)
	}
	return order
}

// ownCulture hides a culture now and then, since a call may give none. A region is hidden more
// often, because only then is the position shown.
func (a *augmenter) ownCulture(own vectorize.OwnCulture) vectorize.OwnCulture {
	hidden := 0.25
	if own.Regional {
		hidden = 0.5
	}
	if own.Number != 0 && a.chance(hidden) {
		return vectorize.OwnCulture{}
	}
	return own
}

func resolveCultures(cultures *vectorize.OwnCultures, examples []dataset.Row) error {
	for i := range examples {
		if err := cultures.Resolve(&examples[i].Place); err != nil {
			return err
		}
	}
	return nil
}
