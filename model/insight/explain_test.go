package insight_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

var inventedModel = sync.OnceValues(func() (*model.Model, error) {
	return train.Train(context.Background(), modeltest.Stream(modeltest.Examples(4000)), train.Options{Seed: 1})
})

func TestExplainNamesThePieceThatDecides(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	scorer := model.NewCPUScorer(m)
	nightly := modeltest.At("xyz Corner", 51.5, -0.12)
	nightly.Hours = "20:00-03:00"
	for _, c := range []struct {
		place             vectorize.Place
		tag, input, piece string
	}{
		{modeltest.At("xyz Bank", 51.5, -0.12), "Bank", "name", "Bank"},
		{modeltest.At("東京銀行", 51.5, -0.12), "Bank", "name", "銀行"},
		{nightly, "Bar", "hours", "20:00-03:00"},
		{modeltest.At("xyz Chips", 51.5, -0.12), "Fast Food", "location", "51.5, -0.12"},
		{vectorize.Place{Name: "xyz Chips", Culture: modeltest.Culture("GB")}, "Fast Food", "location", "GB"},
	} {
		effects, err := insight.Explain(scorer, c.place)
		i := slices.IndexFunc(effects, func(e insight.Effect) bool { return e.Input == c.input && e.Piece == c.piece })
		if err != nil || i < 0 || m.Tags()[effects[i].Tag] != c.tag || effects[i].Effect < 0.2 {
			t.Errorf("%+v: got %+v, %v", c.place, effects, err)
		}
	}
}

func TestAnEffectIsADifferenceOfScores(t *testing.T) {
	scorer := model.NewCPUScorer(modeltest.Must(t, inventedModel))
	effects, err := insight.Explain(scorer, vectorize.Place{Name: "abc Sushi def"})
	if err != nil || len(effects) != 2*3 { // Restaurant and Sushi
		t.Fatalf("got %+v, %v", effects, err)
	}
	scoreOf := func(name string) float32 {
		tags := modeltest.Score(t, scorer, model.Query{Place: vectorize.Place{Name: name}, TopK: -1})[0].Tags
		return tags[slices.IndexFunc(tags, func(s model.ScoredTag) bool { return s.Tag == effects[1].Tag })].Score
	}
	if want := scoreOf("abc Sushi def") - scoreOf("abc def"); effects[1].Effect != want {
		t.Errorf("got %+v, want %v", effects[1], want)
	}
}

func TestExplainOddNames(t *testing.T) {
	scorer := model.NewCPUScorer(modeltest.Must(t, inventedModel))
	for name, pieces := range map[string]int{" ": 0, "?!": 1, strings.Repeat("Bank ", 1<<20): insight.MostWords, strings.Repeat("x", 1<<20): 1} {
		effects, err := insight.Explain(scorer, vectorize.Place{Name: name})
		first := slices.DeleteFunc(slices.Clone(effects), func(e insight.Effect) bool { return e.Tag != effects[0].Tag || len(e.Piece) > insight.MostNameBytes })
		if err != nil || len(first) != pieces {
			t.Errorf("%.20q: %d pieces, want %d; %v", name, len(first), pieces, err)
		}
	}
}

func TestExplainShowsTheKnownTags(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	effects, err := insight.Explain(model.NewCPUScorer(m), vectorize.Place{Name: "xyz"}, "Vault", "Sushi", "Sushi")
	if err != nil || len(effects) < 3 || m.Tags()[effects[0].Tag] != "Restaurant" {
		t.Fatalf("got %+v, %v", effects, err)
	}
	if sushi, vault := effects[1], effects[2]; sushi.Input != "known" || sushi.Piece != "Sushi" || sushi.Effect < 0.3 || vault.Piece != "Vault" || vault.Effect != 0 {
		t.Errorf("got %+v", effects)
	}
}
