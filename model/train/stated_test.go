package train

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

func TestANameStatesATagWhereTheExamplesBearItOut(t *testing.T) {
	var examples []model.Example
	add := func(count int, name string, tags ...string) {
		examples = append(examples, slices.Repeat([]model.Example{{Place: vectorize.Place{Name: name}, Tags: tags}}, count)...)
	}
	add(10, "Pizzeria Roma", "Restaurant", "Pizza")
	add(20, "Roma", "Restaurant")
	add(10, "Bank Street Grill", "Restaurant")
	add(20, "City Bank", "Bank")
	add(1, "Pizzeria Uno", "Restaurant")
	add(1, "Pizzeria Due", "Restaurant", "Italian")
	add(1, "Pizzeria Lane Shoes", "Shoe Store")
	add(1, "Pizzeria Tre", "Restaurant")
	examples[len(examples)-1].Unlabelled = []string{"Cuisine"}
	add(1, "Pizzeria Quattro", "Restaurant")
	examples[len(examples)-1].Rejected = []string{"Pizza"}
	data, err := readTrainingData(t.Context(), modeltest.Stream(examples), Options{}, rand.New(rand.NewPCG(1, 0)))
	if err != nil {
		t.Fatal(err)
	}
	given := slices.Clone(data.train)
	findStatedTags(data).fill(data.train)
	var got []string
	for i, e := range data.train {
		for _, tag := range e.Tags[len(given[i].Tags):] {
			got = append(got, e.Place.Name+": "+data.tags[tag])
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"Pizzeria Due: Pizza", "Pizzeria Uno: Pizza"}) {
		t.Errorf("got %q", got)
	}
}
