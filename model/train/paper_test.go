package train

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/vectorize"
)

func trainInvented(t *testing.T, examples int, options Options) *model.Model {
	t.Helper()
	return modeltest.Must(t, func() (*model.Model, error) {
		return Train(t.Context(), modeltest.Stream(modeltest.Examples(examples)), options)
	})
}

func TestPaperSystemsLearnFromTheirInputs(t *testing.T) {
	for _, architecture := range []string{"datawig_hash", "base+t_30", "base+t_sincos", "base+s_geo+t_lstm"} {
		t.Run(architecture, func(t *testing.T) {
			t.Parallel()
			system, _ := paper.FindSystem(architecture)
			m := trainInvented(t, 1500, Options{Architecture: architecture, Epochs: 7})
			check := func(place vectorize.Place, want string) {
				if got := modeltest.TagsOf(t, m, place); got != want {
					t.Errorf("%+v is %q, want %q", place, got, want)
				}
			}
			check(vectorize.Place{Name: "new Bank"}, "Bank")
			check(modeltest.At("new Sushi", 51.5, -0.12), "Restaurant,Sushi") // though most lack the label
			if system.Country {
				chips := modeltest.At("new Chips", 51.5, -0.12)
				check(chips, "Fast Food")
				chips.Culture = modeltest.Culture("FR")
				check(chips, "Cafe")
			}
			if system.Hours != paper.Unread {
				corner := modeltest.At("new Corner", 51.5, -0.12)
				corner.Hours = "daily 8pm-3am"
				check(corner, "Bar")
				corner.Hours = "Monday to Saturday 6:00-13:00"
				check(corner, "Bakery")
			}
			if dev := m.Info().Dev; math.Abs(dev.FloatF1-dev.QuantizedF1) > 0.03 {
				t.Errorf("quantising changed the scores: %+v", *dev)
			}
		})
	}
}

// Dev contradicts train here, so only the first epoch helps.
func TestPaperTrainingStopsEarlyAndKeepsTheBestEpoch(t *testing.T) {
	dev := modeltest.Examples(50)
	for i := range dev {
		dev[i].Tags = []string{"Bakery", "Bar", "Unknown"}
	}
	var last Progress
	options := Options{Architecture: "base", Dev: modeltest.Stream(dev), BatchSize: 1, Progress: func(p Progress) { last = p }}
	stopped := trainInvented(t, 150, options)
	if last.Epoch != 3 || stopped.Info().Epochs != 1 {
		t.Fatalf("ran for %d epochs and kept epoch %d, want 3 and 1", last.Epoch, stopped.Info().Epochs)
	}
	options.Epochs = 1
	got, _ := stopped.MarshalBinary()
	want, err := trainInvented(t, 150, options).MarshalBinary()
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("the model differs from that of one epoch (%v)", err)
	}
}

func TestEarlyStoppingIgnoresSmallGainsAndDivergence(t *testing.T) {
	for _, third := range []float64{3.999, math.NaN()} {
		s := earlyStopping{weights: paper.NewWeights(paper.Shape{}, 32, rand.New(rand.NewPCG(0, 0))), stepsPerEpoch: 1000}
		if got := []bool{s.done(1, 5), s.done(2, 4), s.done(3, third)}; !slices.Equal(got, []bool{false, false, true}) || s.bestEpoch != 2 {
			t.Errorf("with a third loss of %v: done = %v, best epoch = %d", third, got, s.bestEpoch)
		}
	}
}

func TestPaperSystemsTrainOnOnePlace(t *testing.T) {
	for _, system := range paper.Systems() {
		examples := []model.Example{{Place: vectorize.Place{Name: "\u0307"}, Tags: []string{"Cafe"}}} // a mark that normalising drops
		m, err := Train(t.Context(), modeltest.Stream(examples), Options{Architecture: system.Architecture, Epochs: 2})
		if err != nil {
			t.Fatalf("%s: %v", system.Architecture, err)
		}
		if got := modeltest.TagsOf(t, m, examples[0].Place); got != "Cafe" {
			t.Errorf("%s gives %q", system.Architecture, got)
		}
	}
}

func TestPaperTrainingCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Train(ctx, modeltest.Stream(modeltest.Examples(200)), Options{Architecture: "base", Progress: func(Progress) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}
