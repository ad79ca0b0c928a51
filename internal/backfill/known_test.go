package backfill_test

import (
	"slices"
	"testing"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

// ambiguousModel is of invented places. A Zio is mostly a Diner, and a Kumo mostly
// a Cobbler, but a Kumo that is a Diner has Noodles.
func ambiguousModel(t *testing.T) []byte {
	t.Helper()
	place := func(name string, tags ...string) []model.Example {
		return []model.Example{{Place: vectorize.Place{Name: name}, Tags: tags}}
	}
	examples := slices.Repeat(slices.Concat(
		slices.Repeat(place("Zio", "Diner"), 3), place("Zio", "Cobbler"),
		slices.Repeat(place("Kumo", "Cobbler"), 3), place("Kumo", "Diner", "Noodles"),
	), 300)
	tree, err := tagtree.New(map[string][]string{"Diner": {"Food"}, "Noodles": {"Food"}, "Cobbler": {"Craft"}})
	check(t, err)
	m, err := train.Train(t.Context(), func(yield func(model.Example, error) bool) {
		for _, example := range examples {
			if !yield(example, nil) {
				return
			}
		}
	}, train.Options{Tree: tree, Epochs: 10})
	check(t, err)
	file, err := m.MarshalBinary()
	check(t, err)
	return file
}

func TestKnownTagsSteerTheJob(t *testing.T) {
	db := newDatabase(t, 0)
	check(t, registry.Push(t.Context(), db.conn, "own", ambiguousModel(t)))
	db.exec(`INSERT INTO seed (n, name, tags) VALUES (1, 'Zio', NULL), (2, 'Zio', '{Cobbler}'), (3, 'Kumo', '{}'),
		(4, 'Kumo', '{Ours,NULL,Diner,Diner}'), (5, 'Zio', '{Craft}'), (6, 'Kumo', '{Noodles,Diner}');
		INSERT INTO places TABLE seed`)
	const completed = `{"{Diner}","{Cobbler}","{Cobbler}","{Ours,NULL,Diner,Diner,Noodles}","{Craft,Cobbler}","{Noodles,Diner}"}`

	for _, totals := range []string{"4 tags", "0 tags"} {
		wantText(t, db.backfill("places", "--model=own"), totals)
		db.want("SELECT array_agg(tags::text ORDER BY n) FROM places", completed)
	}
	db.proxied().wantSame(placesTags, "SELECT n, complete_tags(name, hours, lat, lon, culture, known => tags, model => 'own') FROM seed")
	db.want("SELECT string_agg(key || tag, ' ' ORDER BY key) FROM pgtags.backfill_tags", "1Diner 3Cobbler 4Noodles 5Cobbler")
	db.wantSame("SELECT n, tags FROM pgtags.without_guesses(NULL::places)", seedTags)
	db.backfill("undo", "places", "--job=1")
	db.wantSame(placesTags, seedTags)
}
