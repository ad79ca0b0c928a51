package main

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
)

// plantedConflicts swaps one tag of some places for a tag of a random other place, and counts how many are found.
func (b *bench) plantedConflicts() error {
	const chance = 0.05
	var planted, listed, found int
	queue := model.NewQueue(b.scorer, func(wrong string, answer model.Answer) error {
		listed += len(answer.Conflicts)
		if slices.ContainsFunc(answer.Conflicts, func(c model.Conflict) bool { return b.model.Tags()[c.Known.Tag] == wrong }) {
			found++
		}
		return nil
	})
	random := rand.New(rand.NewPCG(1, 0))
	for _, e := range b.places {
		known, wrong := slices.Clone(e.Tags), ""
		other := b.places[random.IntN(len(b.places))].Tags
		if random.Float64() < chance && len(known) > 0 && len(other) > 0 {
			if tag := other[random.IntN(len(other))]; !slices.Contains(known, tag) {
				known[random.IntN(len(known))], wrong = tag, tag
				planted++
			}
		}
		if err := queue.Add(wrong, model.Query{Place: e.Place, Known: known, Threshold: model.DefaultThreshold, Kind: model.Conflicts}); err != nil {
			return err
		}
	}
	if err := queue.Flush(); err != nil {
		return err
	}
	results := texttable.New("Planted", "Listed", "Precision", "Recall")
	results.Add(fmt.Sprint(planted), fmt.Sprint(listed), share(found, listed), share(found, planted))
	show("Conflicts, with a wrong tag planted in one place in twenty. Any other that is listed counts as a false alarm.", results)
	return nil
}
