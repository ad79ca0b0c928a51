package train

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

func named(name, country string, tags ...string) model.Example {
	e := model.Example{Place: vectorize.Place{Name: name}, Tags: tags}
	if country != "" {
		e.Place.Culture = modeltest.Culture(country)
	}
	return e
}

func TestBrandsAndWordsAreLearntWithoutPlaces(t *testing.T) {
	brands := []model.Example{named("Velmora", "", "Bank"), named("Quillix", "GB", "Bar"), named("Orrendo", "", "Bakery", "No Such Tag")}
	words := []model.Example{named("ธนาคาร", "", "Bank"), named("Kahvila", "", "Cafe"), named("寿司", "", "Sushi")}
	m, err := Train(t.Context(), modeltest.Stream(modeltest.Examples(4000)), Options{Seed: 1, Brands: modeltest.Stream(brands), Words: modeltest.Stream(words)})
	if err != nil {
		t.Fatal(err)
	}
	for place, want := range map[vectorize.Place]string{
		{Name: "Velmora"}:                                   "Bank",
		modeltest.At("Velmora", 25.2, 55.27):                "Bank",
		{Name: "Quillix", Culture: modeltest.Culture("GB")}: "Bar",
		modeltest.At("Orrendo", 48.85, 2.35):                "Bakery",
		modeltest.At("ธนาคาร", 13.75, 100.5):                "Bank",
		{Name: "Kahvila Aino"}:                              "Cafe",
		{Name: "寿司"}:                                        "Restaurant,Sushi",
	} {
		if got := modeltest.TagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
}

func TestUselessVocabularyIsRefused(t *testing.T) {
	misplaced := named("Velmora", "", "Bank")
	misplaced.Place.CultureText = "Atlantis"
	for want, options := range map[string]Options{
		"brands: no row has a name and one of the places' tags": {Brands: modeltest.Stream([]model.Example{named("Velmora", "", "amenity=bank")})},
		"words: no row has a name":                              {Words: modeltest.Stream([]model.Example{named("", "", "Bank")})},
		`"Atlantis"`:                                            {Brands: modeltest.Stream([]model.Example{misplaced})},
		"only the default network":                              {Architecture: "brknna", Words: modeltest.Stream(nil)},
	} {
		if _, err := Train(t.Context(), modeltest.Stream(modeltest.Examples(100)), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
