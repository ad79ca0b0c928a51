package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
)

func isCuisine(tag string) bool { return model.StarterTree().Holds("Cuisine", tag) }

func isEatery(tag string) bool { return tag == "Restaurant" || tag == "Cafe" || tag == "Fast Food" }

// gains counts places, and those of them that gain something.
type gains struct{ places, gaining int }

func (g *gains) count(gained bool) {
	g.places++
	if gained {
		g.gaining++
	}
}

func (g gains) cells(places, gain string) []string {
	return []string{places, fmt.Sprint(g.places), gain, fmt.Sprint(g.gaining), share(g.gaining, g.places)}
}

// realAdditions completes the places with nothing hidden.
func (b *bench) realAdditions(sample int) error {
	var untagged, tagged, others, eateries gains
	var additions [][]string
	queue := model.NewQueue(b.scorer, func(e model.Example, answer model.Answer) error {
		cuisines := 0
		for _, added := range answer.Tags {
			tag := b.model.Tags()[added.Tag]
			if isCuisine(tag) {
				cuisines++
			}
			additions = append(additions, []string{e.Place.Name, strings.Join(e.Tags, ", "), tag, fmt.Sprintf("%.2f", added.Score)})
		}
		if len(e.Tags) == 0 {
			untagged.count(len(answer.Tags) > 0)
			return nil
		}
		tagged.count(len(answer.Tags) > 0)
		others.count(len(answer.Tags) > cuisines)
		if slices.ContainsFunc(e.Tags, isEatery) && !slices.ContainsFunc(e.Tags, isCuisine) {
			eateries.count(cuisines > 0)
		}
		return nil
	})
	for _, e := range b.places {
		if err := queue.Add(e, model.Query{Place: e.Place, Known: e.Tags, Threshold: model.DefaultThreshold, TopK: -1}); err != nil {
			return err
		}
	}
	if err := queue.Flush(); err != nil {
		return err
	}
	results := texttable.New("Places", "Count", "That gain", "Count", "Share")
	results.Add(untagged.cells("Without tags", "any tag")...)
	results.Add(tagged.cells("With tags", "any tag")...)
	results.Add(others.cells("With tags", "a tag other than a cuisine")...)
	results.Add(eateries.cells("Restaurants, cafes and fast food without a cuisine", "a cuisine")...)
	show(fmt.Sprintf("With nothing hidden there are %d additions.", len(additions)), results)

	if sample > 0 {
		drawn := texttable.New("Name", "Known", "Added", "Score")
		for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(additions))[:min(sample, len(additions))] {
			drawn.Add(additions[i]...)
		}
		show("A random sample of them.", drawn)
	}
	return nil
}
