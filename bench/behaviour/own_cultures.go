package main

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
)

// A group is the places of one culture, either all of them or those with one word in their name.
type group struct{ word, culture string }

// A difference is a tag that one group has more often than another with the same word.
type difference struct {
	tag       string
	high, low group
}

// checkOwnCultures finds the tags whose share differs between two cultures in one half of the places.
// It measures the gap in the other half, where chance has not widened it, and scores those places in both cultures.
func (c *checker) checkOwnCultures() error {
	halves := [2]map[group][]model.Example{{}, {}}
	for i, e := range c.where(func(e *model.Example) bool { return e.Place.Own.Number != 0 }) {
		words := strings.FieldsFunc(strings.ToLower(e.Place.Name), func(r rune) bool { return !unicode.IsLetter(r) })
		for _, word := range slices.Compact(slices.Sorted(slices.Values(append(words, "")))) {
			g := group{word, e.Place.CultureText}
			halves[i%2][g] = append(halves[i%2][g], e)
		}
	}
	groups := halves[1]
	differences := slices.DeleteFunc(findDifferences(halves[0]), func(d difference) bool { return groups[d.high] == nil || groups[d.low] == nil })
	if len(differences) == 0 {
		return errors.New("no tag differs measurably between the cultures of the data")
	}
	results := texttable.New("Places", "Differences", "Mean gap in the data", "By swapping", "Share of the gap", "Check")
	means := map[[2]group]map[string]float64{}
	for _, label := range []string{"all", "with one word"} {
		count, gap, moved := 0, 0.0, 0.0
		for _, d := range differences {
			if (d.high.word == "") != (label == "all") {
				continue
			}
			count, gap = count+1, gap+shareWith(groups[d.high], d.tag)-shareWith(groups[d.low], d.tag)
			for _, pair := range [][2]group{{d.high, d.high}, {d.high, d.low}, {d.low, d.high}, {d.low, d.low}} {
				if means[pair] != nil {
					continue
				}
				scores, err := c.meanScores(groups[pair[0]], pair[1].culture)
				if err != nil {
					return err
				}
				means[pair] = scores
			}
			for _, places := range []group{d.high, d.low} {
				moved += (means[[2]group{places, d.high}][d.tag] - means[[2]group{places, d.low}][d.tag]) / 2
			}
		}
		// Among so many words and tags, a few differences are found by chance, and the other half lacks them.
		if gap <= 0 {
			results.Add(label, strconv.Itoa(count), "none", "", "", "")
			continue
		}
		results.Add(label, strconv.Itoa(count), percent(gap/float64(count)), percent(moved/float64(count)), percent(moved/gap), c.verdict(moved/gap >= 0.5))
	}
	show("Own cultures: swapping one alone moves the mean score of the tags that differ by at least half the gap in the data.", results)
	return nil
}

// findDifferences keeps those of at least four standard errors, by a two-proportion z-test.
func findDifferences(groups map[group][]model.Example) (found []difference) {
	const fewestPlaces, leastZ = 30, 4
	byWord, counts := map[string][]group{}, map[group]map[string]float64{}
	for g, examples := range groups {
		if len(examples) < fewestPlaces {
			continue
		}
		byWord[g.word], counts[g] = append(byWord[g.word], g), map[string]float64{}
		for _, e := range examples {
			for _, tag := range e.Tags {
				counts[g][tag]++
			}
		}
	}
	for high := range counts {
		for _, low := range byWord[high.word] {
			n, m := float64(len(groups[high])), float64(len(groups[low]))
			for tag, count := range counts[high] {
				gap, pooled := count/n-counts[low][tag]/m, (count+counts[low][tag])/(n+m)
				if gap > leastZ*math.Sqrt(pooled*(1-pooled)*(1/n+1/m)) {
					found = append(found, difference{tag, high, low})
				}
			}
		}
	}
	return found
}
