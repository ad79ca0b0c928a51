package train

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

// Only a quarter of the restaurants that record cuisines have one, whatever their name.
func TestADishWordGivesItsCuisineThoughMostRowsLackIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	cuisines := []string{"Sushi", "Pizza", "Kebab", "Burger"}
	var examples []model.Example
	for i := range 6000 {
		word, cuisine := "Trattoria", cuisines[random.IntN(len(cuisines))]
		if i%3 == 0 {
			word, cuisine = "Nigiri", "Sushi"
		}
		e := named(fmt.Sprintf("%s %c%c", word, 'a'+random.IntN(26), 'a'+random.IntN(26)), "", "Restaurant")
		switch {
		case i%10 == 0:
			e.Unlabelled = []string{"Cuisine"}
		case random.IntN(4) == 0:
			e.Tags = append(e.Tags, cuisine)
		}
		examples = append(examples, e)
	}
	m, err := Train(t.Context(), modeltest.Stream(examples), Options{Seed: 1, Epochs: 4})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"Nigiri Hana": "Restaurant,Sushi", "Trattoria Hana": "Restaurant"} {
		if got := modeltest.TagsOf(t, m, vectorize.Place{Name: name}); got != want {
			t.Errorf("%s has tags %q, want %q", name, got, want)
		}
	}
}
