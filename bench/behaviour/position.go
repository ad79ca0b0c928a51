package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

func isFood(tag string) bool {
	return model.StarterTree().Holds("Food and Drink", tag) || model.StarterTree().Holds("Cuisine", tag)
}

// rightAfter returns the places whose best tag, after a change, is one of theirs.
func (c *checker) rightAfter(places []model.Example, change func(*vectorize.Place)) ([]model.Example, error) {
	answers, err := c.score(places, change, 1)
	var right []model.Example
	for i, e := range places {
		if slices.Contains(e.Tags, c.bestTag(answers[i])) {
			right = append(right, e)
		}
	}
	return right, err
}

func (c *checker) hitRate(places []model.Example, change func(*vectorize.Place)) (float64, error) {
	right, err := c.rightAfter(places, change)
	return float64(len(right)) / float64(len(places)), err
}

func (c *checker) checkPosition() error {
	const fewestPlaces, mostPlaces, mostLoss = 100, 3000, 0.05
	byCountry := map[string][]model.Example{}
	for _, e := range c.places {
		if code := e.Place.Country().String(); !slices.ContainsFunc(e.Tags, isFood) && len(byCountry[code]) < mostPlaces {
			byCountry[code] = append(byCountry[code], e)
		}
	}
	results := texttable.New("Country", "Places", "With no position", "In the worst city", "That city", "Change", "Check")
	for _, code := range slices.Sorted(maps.Keys(largestCities)) {
		places := byCountry[code]
		if len(places) < fewestPlaces {
			results.Add(code, strconv.Itoa(len(places)), "", "", "", "", "too few")
			continue
		}
		nowhere, err := c.hitRate(places, func(p *vectorize.Place) { *p = vectorize.Place{Name: p.Name, Hours: p.Hours} })
		if err != nil {
			return err
		}
		worst, worstIn := 1.0, ""
		for _, city := range largestCities[code] {
			there, err := c.hitRate(places, func(p *vectorize.Place) { p.Lat, p.Lon = city.lat, city.lon })
			if err != nil {
				return err
			}
			if there <= worst {
				worst, worstIn = there, city.name
			}
		}
		results.Add(code, strconv.Itoa(len(places)), percent(nowhere), percent(worst), worstIn,
			fmt.Sprintf("%+.1f", 100*(worst-nowhere)), c.verdict(nowhere-worst <= mostLoss))
	}
	show("Position: a country's places other than food lose at most 5 points of hit rate in any of its five largest cities.", results)
	return nil
}
