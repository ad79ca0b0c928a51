package insight_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

func TestTranslateTag(t *testing.T) {
	m := modeltest.Reloaded(t, modeltest.Must(t, inventedModel))
	for _, c := range [][4]string{
		{"Fast Food", "GB", "FR", "Cafe"},
		{"Fast Food", "GB", "GB", "Fast Food"},
		{"Bank", "FR", "GB", "Bank"},
		{"Bank", "AE", "GB", "Bank"}, // by the worldwide words
	} {
		got, err := insight.TranslateTag(m, model.NewCPUScorer(m), c[0], c[1], c[2])
		if err != nil || len(got) == 0 || m.Tags()[got[0].Tag] != c[3] || got[0].Score < 0.7 {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}

func TestSimilarTags(t *testing.T) {
	m := modeltest.Reloaded(t, modeltest.Must(t, inventedModel))
	for tag, want := range map[string]string{"Sushi": "Restaurant", "Bar": "Bakery", "Fast Food": "Cafe"} {
		got, err := insight.SimilarTags(m, model.NewCPUScorer(m), tag)
		itself := slices.ContainsFunc(got, func(s model.ScoredTag) bool { return m.Tags()[s.Tag] == tag })
		if err != nil || len(got) == 0 || m.Tags()[got[0].Tag] != want || got[0].Score > 1 || itself {
			t.Errorf("%s: got %v, %v; want %s first", tag, got, err, want)
		}
	}
	if _, err := insight.SimilarTags(m, model.NewCPUScorer(m), "Vault"); !errors.Is(err, insight.ErrUnknownTag) {
		t.Errorf("an unknown tag: %v", err)
	}
	parts := m.Parts()
	parts.TypicalWords = ""
	m = modeltest.Must(t, func() (*model.Model, error) { return model.New(parts) })
	if _, err := insight.TranslateTag(m, model.NewCPUScorer(m), "Bank", "", ""); !errors.Is(err, insight.ErrNoTypicalWords) {
		t.Errorf("without words: %v", err)
	}
}

func TestRareWordsAreNotStored(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	bank := []int32{int32(slices.Index(m.Tags(), "Bank"))}
	var examples []dataset.Row
	for i := range 100 {
		examples = append(examples,
			dataset.Row{Place: modeltest.At("Bankhaus Bankhaus", 51.5, 0), Tags: bank}, // one place, many times
			dataset.Row{Place: modeltest.At(fmt.Sprint("Bankier ", i%(insight.FewestPlaces-1)), 51.5, 0), Tags: bank},
			dataset.Row{Place: modeltest.At("BANK", 51.5, -float64(i%insight.FewestPlaces)/100), Tags: bank})
	}
	got, err := insight.FindTypicalWords(m, examples)
	if want := strings.ReplaceAll("\n#\tbank\t5\n#GB\tbank\t5", "#", fmt.Sprint(bank[0])); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestCompareCultures(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	compare := func(chips int) insight.CultureTable {
		places := slices.Repeat([]vectorize.Place{modeltest.At("abc Chips", 48.85, 2.35)}, chips)
		places = append(places, slices.Repeat([]vectorize.Place{{Name: "abc Bank"}, {}}, 3000-chips)...)
		table, err := insight.CompareCultures(t.Context(), m, model.NewCPUScorer(m), places, []string{"GB", "FR"}, 0.5)
		if err != nil || table.Places != 3000 || len(table.Rows) != 3 {
			t.Fatalf("got %+v, %v", table, err)
		}
		return table
	}
	for i, want := range []insight.CultureRow{
		{Tag: "Cafe", Cells: []insight.CultureCell{{Places: 0, Share: 0, Mark: -1}, {Places: 30, Share: 0.01, Mark: 1}}},
		{Tag: "Fast Food", Cells: []insight.CultureCell{{Places: 30, Share: 0.01, Mark: 1}, {Places: 0, Share: 0, Mark: -1}}},
		{Tag: "Bank", Cells: []insight.CultureCell{{Places: 2970, Share: 0.99, Mark: 0}, {Places: 2970, Share: 0.99, Mark: 0}}},
	} {
		if got := compare(30).Rows[i]; got.Tag != want.Tag || !slices.Equal(got.Cells, want.Cells) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	// Six discordant places give p = 0.014, which does not survive six comparisons.
	if got := compare(6).Rows[0]; got.Cells[0].Mark != 0 || got.Cells[1].Mark != 0 {
		t.Errorf("marked on six places: %+v", got)
	}
}

func TestCulturesThatTheModelHasNotLearntAreRefused(t *testing.T) {
	trained := func(architecture string) *model.Model {
		return modeltest.Must(t, func() (*model.Model, error) {
			return train.Train(t.Context(), modeltest.Stream(modeltest.Examples(60)), train.Options{Architecture: architecture, Epochs: 1})
		})
	}
	for _, c := range []struct {
		m              *model.Model
		from, to, want string
	}{
		{modeltest.Must(t, inventedModel), "PE", "TV", "PE or TV; it has learnt AE, FR, GB"},
		{modeltest.Must(t, inventedModel), "GB", "JP", "JP;"}, // from too few rows
		{modeltest.Must(t, inventedModel), "PE", "GB", "PE;"},
		{trained("brknna"), "PE", "GB", "PE;"},
		{trained("base+s_geo"), "GB", "PE", "PE;"},
		{trained("base"), "GB", "FR", "GB or FR; it has learnt none"},
	} {
		scorer, from, to := model.NewCPUScorer(c.m), c.from, c.to
		_, translating := insight.TranslateTag(c.m, scorer, "Bank", from, to)
		_, comparing := insight.CompareCultures(t.Context(), c.m, scorer, []vectorize.Place{{Name: "Chips"}}, []string{from, to}, 0.5)
		for _, err := range []error{translating, comparing} {
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: error %v, want %q", c.m.Info().Architecture, err, c.want)
			}
		}
	}
}
