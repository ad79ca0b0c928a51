package train_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

func inCulture(place vectorize.Place, culture string) vectorize.Place {
	place.SetCulture(culture)
	return place
}

// grills invents places near London and Paris. A "Grill" is a Steakhouse by the chance
// that its culture has, and else Fast Food. "Chips" is Fast Food in London and a Cafe in Paris.
func grills(count int, culture func(random *rand.Rand, inLondon bool) (string, float64)) []model.Example {
	random := rand.New(rand.NewPCG(2, 2))
	examples := make([]model.Example, count)
	for i := range examples {
		inLondon, word, tag := random.IntN(2) == 0, "Chips", "Cafe"
		text, steak := culture(random, inLondon)
		lat, lon := 48.8, 2.3
		if inLondon {
			lat, lon, tag = 51.5, -0.2, "Fast Food"
		}
		switch kind := random.IntN(3); {
		case kind == 0:
			word, tag = "Bank", "Bank"
		case kind == 1 && random.Float64() < steak:
			word, tag = "Grill", "Steakhouse"
		case kind == 1:
			word, tag = "Grill", "Fast Food"
		}
		name := fmt.Sprintf("%c%c%c %s", 'a'+random.IntN(26), 'a'+random.IntN(26), 'a'+random.IntN(26), word)
		examples[i] = model.Example{Place: inCulture(modeltest.At(name, lat+random.Float64()/10, lon+random.Float64()/10), text), Tags: []string{tag}}
	}
	return examples
}

func trainedOn(t *testing.T, examples []model.Example) *model.Model {
	t.Helper()
	return modeltest.Reloaded(t, modeltest.Must(t, func() (*model.Model, error) {
		return train.Train(t.Context(), modeltest.Stream(examples), train.Options{Seed: 1, Epochs: 10})
	}))
}

func steakhouseScore(t *testing.T, m *model.Model, place vectorize.Place) float64 {
	t.Helper()
	tags := modeltest.Score(t, model.NewCPUScorer(m), model.Query{Place: place, TopK: -1})[0].Tags
	return float64(tags[slices.IndexFunc(tags, func(s model.ScoredTag) bool { return m.Tags()[s.Tag] == "Steakhouse" })].Score)
}

func refuses(m *model.Model, culture string) bool {
	query := model.Query{Place: inCulture(vectorize.Place{Name: "Grill"}, culture)}
	return model.NewCPUScorer(m).Score([]model.Query{query}, make([]model.Answer, 1)) != nil
}

func TestPriceBandRecoversAPlantedEffect(t *testing.T) {
	m := trainedOn(t, grills(3000, func(random *rand.Rand, _ bool) (string, float64) {
		band := random.IntN(7)
		return []string{"Budget", "Budget", " BUDGET", "Mid", "Mid", "Première", "Première"}[band], []float64{0.1, 0.1, 0.1, 0.5, 0.5, 0.9, 0.9}[band]
	}))
	if own := m.OwnCultures(); !slices.Equal(own.Names(), []string{"Budget", "Mid", "Première"}) || own.Regional() {
		t.Fatalf("the cultures are %q, regional: %v", own.Names(), own.Regional())
	}
	for band, planted := range map[string]float64{"budget": 0.1, "Mid": 0.5, "PREMIE\u0300RE": 0.9, "": 0.45} {
		if got := steakhouseScore(t, m, inCulture(modeltest.At("new Grill", 51.55, -0.15), band)); math.Abs(got-planted) > 0.15 {
			t.Errorf("in band %q a grill is a Steakhouse at %.2f, and %.2f was planted", band, got, planted)
		}
		for place, want := range map[vectorize.Place]string{
			modeltest.At("new Chips", 51.55, -0.15): "Fast Food", modeltest.At("new Chips", 48.85, 2.35): "Cafe", {Name: "new Bank"}: "Bank",
		} {
			if got := modeltest.TagsOf(t, m, inCulture(place, band)); got != want {
				t.Errorf("in band %q, %v is %q, want %q", band, place, got, want)
			}
		}
	}
	if got := modeltest.TagsOf(t, m, inCulture(modeltest.At("new Chips", 51.55, -0.15), "FR")); got != "Cafe" || !refuses(m, "luxury") {
		t.Errorf("in France, chips are %q; an unknown band is refused: %v", got, refuses(m, "luxury"))
	}
}

func TestRegionsReplaceThePositionAndHideCountryCodes(t *testing.T) {
	m := trainedOn(t, grills(3000, func(_ *rand.Rand, inLondon bool) (string, float64) {
		if inLondon {
			return "TO", 0.9
		}
		return "MI", 0.1
	}))
	london := modeltest.At("new Grill", 51.55, -0.15)
	own, swapped := steakhouseScore(t, m, inCulture(london, "to")), steakhouseScore(t, m, inCulture(london, "MI"))
	if none := steakhouseScore(t, m, london); own < 0.75 || none < 0.75 || swapped > 0.25 {
		t.Errorf("a Steakhouse at %.2f in its region, %.2f in none and %.2f in the other", own, none, swapped)
	}
	if nowhere := steakhouseScore(t, m, inCulture(vectorize.Place{Name: london.Name}, "MI")); nowhere != swapped {
		t.Errorf("the position moves the score from %v to %v", nowhere, swapped)
	}
	if !refuses(m, "PA") || refuses(m, "Panama") {
		t.Error("want PA refused as an unknown province, and Panama taken")
	}
}

func TestUnusableCulturesAreRefused(t *testing.T) {
	for want, culture := range map[string]func(row int) string{
		`"Germny" is not a country`: func(row int) string { return []string{"Germny", "DE"}[min(row, 1)] },
		"at most 10000":             func(row int) string { return fmt.Sprint("note ", row) },
		"control character":         func(int) string { return "a\x01b" },
	} {
		row := -1
		examples := grills(vectorize.MaxOwnCultures+1, func(*rand.Rand, bool) (string, float64) { row++; return culture(row), 0 })
		if _, err := train.Train(t.Context(), modeltest.Stream(examples), train.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
