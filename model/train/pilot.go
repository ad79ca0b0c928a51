package train

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/internal/arch"
)

// pilotKeysPerRow is how many name keys must compete for each row of the table before a pilot run is worth its
// time.
const pilotKeysPerRow = 2

// rankByPilot trains a throwaway network with a larger table for one epoch, and sorts the name keys by their count
// times the size of their row there. Counts alone would spend rows on the many pieces of common first names and
// streets, and leave none for rare words that reveal a tag.
func rankByPilot(ctx context.Context, data *trainingData, r recipe, e arch.Encoder, keys []keyCount, random *rand.Rand, progress func(Progress)) error {
	const growth, mostRows, dropout = 5, 5_000_000, 0.3
	r.maxNameRows = min(growth*r.maxNameRows, mostRows)
	r.epochs, r.repeats, r.rareCount, r.dropout.name = 1, 1, 1, dropout
	r.withTag, r.withGroup, r.asNewCountry = 0, 0, 0
	var options Options
	if progress != nil {
		options.Progress = func(p Progress) {
			p.Epoch = 0
			progress(p)
		}
	}
	pilot := newFloatModel(data, &r, e, keys, nil, random)
	if err := fit(ctx, pilot, data, &r, random, &options); err != nil {
		return err
	}

	type rankedKey struct {
		keyCount
		worth float32
	}
	ranked := make([]rankedKey, len(keys))
	var rows []int32
	for i, k := range keys {
		ranked[i].keyCount = k
		rows = pilot.encoder.Names.AppendRows(rows[:0], []uint32{k.key})
		if len(rows) > 0 {
			ranked[i].worth = float32(k.count) * pilot.names.Strength(rows[0])
		}
	}
	slices.SortFunc(ranked, func(a, b rankedKey) int {
		return cmp.Or(keptFirst(a.keyCount, b.keyCount), cmp.Compare(b.worth, a.worth), cmp.Compare(a.key, b.key))
	})
	for i := range keys {
		keys[i] = ranked[i].keyCount
	}
	return nil
}
