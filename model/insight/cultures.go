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
	"github.com/pgtags/pgtags/vectorize/geo"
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

// checkCultures passes country 0, which is no culture in particular.
func checkCultures(m *model.Model, cultures ...geo.Country) error {
	const mostListed = 12
	var unknown []string
	for _, culture := range cultures {
		if culture != 0 && !slices.Contains(m.Cultures(), culture) && !slices.Contains(unknown, culture.String()) {
			unknown = append(unknown, culture.String())
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	learnt := fmt.Sprint(len(m.Cultures()), " others")
	if len(m.Cultures()) <= mostListed {
		codes := make([]string, len(m.Cultures()))
		for i, culture := range m.Cultures() {
			codes[i] = culture.String()
		}
		learnt = cmp.Or(strings.Join(codes, ", "), "none")
	}
	return fmt.Errorf("%w of %s; it has learnt %s", ErrUnknownCulture, strings.Join(unknown, " or "), learnt)
}

// CommonCountries returns those of the model's cultures that most places are in, at most limit, commonest first.
func CommonCountries(m *model.Model, places []vectorize.Place, limit int) []geo.Country {
	counts := map[geo.Country]int{}
	for i := range places {
		counts[places[i].Country()]++
	}
	maps.DeleteFunc(counts, func(country geo.Country, _ int) bool { return !slices.Contains(m.Cultures(), country) })
	countries := slices.SortedFunc(maps.Keys(counts), func(a, b geo.Country) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return countries[:min(len(countries), limit)]
}

// CompareCultures scores each place that has a name in each of the cultures. s must score m.
func CompareCultures(ctx context.Context, m *model.Model, s model.Scorer, places []vectorize.Place, cultures []geo.Country, threshold float64) (CultureTable, error) {
	if len(cultures) < 2 {
		return CultureTable{}, errors.New("it takes two cultures or more to compare them")
	}
	if err := checkCultures(m, cultures...); err != nil {
		return CultureTable{}, err
	}
	counts := cultureCounts{cultures: len(cultures), byTag: map[int32][]pairedCount{}, givers: map[int32][]int{}}
	queue := model.NewQueue(s, func(culture int, answer model.Answer) error {
		counts.add(culture, answer)
		return ctx.Err()
	})
	for _, place := range places {
		for i := 0; i < len(cultures) && !place.Blank(); i++ {
			place.Culture = cultures[i]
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
		table.Cultures = append(table.Cultures, culture.String())
	}
	return table, nil
}

type cultureCounts struct {
	cultures, places int
	byTag            map[int32][]pairedCount
	givers           map[int32][]int // for each tag, the cultures that give it to the current place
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
		c.givers[tag.Tag] = append(c.givers[tag.Tag], culture)
	}
	if culture < c.cultures-1 {
		return
	}
	c.places++
	defer clear(c.givers)
	for tag, cultures := range c.givers {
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
