package insight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// CultureTest states when a cell of a CultureTable is marked.
const CultureTest = "A share is marked if it differs from the mean of the other cultures by a factor of 1.1 or more, " +
	"and a two-sided paired z-test on the same places rejects equality at 5%, Bonferroni-corrected for all tags and cultures."

// CultureTable says how often the same places get each tag in each culture.
type CultureTable struct {
	Places    int          `json:"places"`
	Threshold float64      `json:"threshold"`
	Cultures  []string     `json:"cultures"`
	Rows      []CultureRow `json:"rows"` // the tags that were predicted, those that depend most on culture first
}

// CultureRow has a cell for each culture.
type CultureRow struct {
	Tag   string        `json:"tag"`
	Cells []CultureCell `json:"cells"`
}

// CultureCell is one tag in one culture.
type CultureCell struct {
	Places int     `json:"places"`
	Share  float64 `json:"share"`
	// Mark is 1 if the share is higher than in the other cultures by CultureTest, -1 if lower, else 0.
	Mark int `json:"mark"`
}

// ErrUnknownCulture is the error for comparing a culture that the model would read as none.
var ErrUnknownCulture = errors.New("the model has not learnt the culture")

// resolveCultures gives a place in each culture. Blank is no culture in particular.
func resolveCultures(m *model.Model, cultures ...string) ([]vectorize.Place, error) {
	const mostListed = 12
	places, learnt := make([]vectorize.Place, len(cultures)), learntCultures(m)
	var unknown []string
	for i, culture := range cultures {
		places[i].SetCulture(culture)
		if err := m.OwnCultures().Resolve(&places[i]); err != nil {
			return nil, err
		}
		if name := cultureOf(&places[i]); name != "" && !slices.Contains(learnt, name) && !slices.Contains(unknown, name) {
			unknown = append(unknown, name)
		}
	}
	if len(unknown) == 0 {
		return places, nil
	}
	list := fmt.Sprint(len(learnt), " others")
	if len(learnt) <= mostListed {
		list = cmp.Or(strings.Join(learnt, ", "), "none")
	}
	return nil, fmt.Errorf("%w of %s; it has learnt %s", ErrUnknownCulture, strings.Join(unknown, " or "), list)
}

func learntCultures(m *model.Model) (names []string) {
	if m.ReadsOwnCultures() {
		names = slices.Clone(m.OwnCultures().Names())
	}
	for _, country := range m.Cultures() {
		names = append(names, country.String())
	}
	return names
}

// cultureOf names the culture of a resolved place.
func cultureOf(place *vectorize.Place) string {
	return cmp.Or(place.CultureText, place.Culture.String())
}

// CommonCultures returns those that the model has learnt and most places are in, at most limit, commonest first.
// They are the model's own if it has any, and otherwise countries.
func CommonCultures(m *model.Model, places []vectorize.Place, limit int) []string {
	counts := map[string]int{}
	if m.ReadsOwnCultures() {
		for _, name := range m.OwnCultures().Names() {
			counts[name] = 0
		}
	}
	for _, place := range places {
		switch {
		case m.OwnCultures().Resolve(&place) != nil:
		case m.ReadsOwnCultures() && place.Own.Number != 0:
			counts[place.CultureText]++
		case !m.ReadsOwnCultures() && slices.Contains(m.Cultures(), place.Country()):
			counts[place.Country().String()]++
		}
	}
	cultures := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return cultures[:min(len(cultures), limit)]
}

// CompareCultures scores each place that has a name in each of the cultures. s must score m.
func CompareCultures(ctx context.Context, m *model.Model, s model.Scorer, places []vectorize.Place, names []string, threshold float64) (CultureTable, error) {
	resolved, err := resolveCultures(m, names...)
	if err != nil {
		return CultureTable{}, err
	}
	var cultures []vectorize.Place
	for _, culture := range resolved {
		if cultureOf(&culture) != "" && !slices.Contains(cultures, culture) {
			cultures = append(cultures, culture)
		}
	}
	if len(cultures) < 2 {
		return CultureTable{}, errors.New("it takes two different cultures or more to compare them")
	}
	counts := cultureCounts{cultures: len(cultures), byTag: map[int32][]pairedCount{}, culturesWithTag: map[int32][]int{}}
	queue := model.NewQueue(s, func(culture int, answer model.Answer) error {
		counts.add(culture, answer)
		return ctx.Err()
	})
	for _, place := range places {
		for i := 0; i < len(cultures) && !place.Blank(); i++ {
			place.Culture, place.Own, place.CultureText = cultures[i].Culture, cultures[i].Own, cultures[i].CultureText
			if err := queue.Add(i, model.Query{Place: place, Threshold: threshold, TopK: -1}); err != nil {
				return CultureTable{}, err
			}
		}
	}
	if err := queue.Flush(); err != nil {
		return CultureTable{}, err
	}
	table := CultureTable{Places: counts.places, Threshold: threshold, Rows: counts.rows(m.Tags())}
	for _, culture := range cultures {
		table.Cultures = append(table.Cultures, cultureOf(&culture))
	}
	return table, nil
}

type cultureCounts struct {
	cultures, places int
	byTag            map[int32][]pairedCount
	culturesWithTag  map[int32][]int // for each tag, the cultures that give it to the current place
}

// pairedCount sums, over places, a difference: 1 if the place gets the tag in this
// culture, less the share of the other cultures in which it does.
type pairedCount struct {
	places           int
	sum, sumOfSquare float64
}

// add takes each place's answers, in the order of the cultures.
func (c *cultureCounts) add(culture int, answer model.Answer) {
	for _, tag := range answer.Tags {
		c.culturesWithTag[tag.Tag] = append(c.culturesWithTag[tag.Tag], culture)
	}
	if culture < c.cultures-1 {
		return
	}
	c.places++
	defer clear(c.culturesWithTag)
	for tag, cultures := range c.culturesWithTag {
		if c.byTag[tag] == nil {
			c.byTag[tag] = make([]pairedCount, c.cultures)
		}
		others := len(cultures)
		for culture := range c.byTag[tag] {
			count, own := &c.byTag[tag][culture], 0
			if len(cultures) > 0 && cultures[0] == culture {
				own, cultures = 1, cultures[1:]
			}
			difference := float64(own) - float64(others-own)/float64(c.cultures-1)
			count.places += own
			count.sum += difference
			count.sumOfSquare += difference * difference
		}
	}
}

// z is McNemar's statistic when there are two cultures.
func (p pairedCount) z() float64 {
	if p.sumOfSquare == 0 {
		return 0
	}
	return p.sum / math.Sqrt(p.sumOfSquare)
}

func (p pairedCount) mark(comparisons int) int {
	const level, factor = 0.05, 1.1
	own, others := float64(p.places), float64(p.places)-p.sum
	switch {
	case math.Erfc(math.Abs(p.z())/math.Sqrt2)*float64(comparisons) > level:
		return 0
	case own >= factor*others:
		return 1
	case others >= factor*own:
		return -1
	}
	return 0
}

func (c *cultureCounts) rows(tags []string) []CultureRow {
	rows, dependence := []CultureRow{}, map[string]float64{}
	for tag, counts := range c.byTag {
		row := CultureRow{Tag: tags[tag]}
		for _, count := range counts {
			mark := count.mark(len(c.byTag) * c.cultures)
			row.Cells = append(row.Cells, CultureCell{Places: count.places, Share: float64(count.places) / float64(c.places), Mark: mark})
			if mark != 0 { // as in a chi-squared test
				dependence[row.Tag] += count.sum * count.sum / (2*float64(count.places) - count.sum)
			}
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b CultureRow) int {
		return cmp.Or(cmp.Compare(dependence[b.Tag], dependence[a.Tag]), cmp.Compare(a.Tag, b.Tag))
	})
	return rows
}
