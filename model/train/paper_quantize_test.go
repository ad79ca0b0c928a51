package train

import (
	"bytes"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize"
)

// untrainedPaper is one of the paper's systems, with random weights of the size that trained ones have.
type untrainedPaper struct {
	model   *model.Model
	weights *paper.Weights
	queries []model.Query
	inputs  []paper.Inputs
}

func newPaperModel(tags []string, encoder *paper.Encoder, weights *paper.Weights, sample []paper.Inputs) (*model.Model, error) {
	body, err := newPaperBody(encoder, weights, sample)
	if err != nil {
		return nil, err
	}
	return model.New(model.Parts{Info: model.Info{Architecture: encoder.System.Architecture, Threshold: 0.5}, Tags: tags, Body: body})
}

func newUntrainedPaper(t testing.TB, system paper.System) *untrainedPaper {
	t.Helper()
	u := &untrainedPaper{queries: modeltest.Queries(100)}
	u.queries[0].Place.Name, u.queries[1].Place.Name = "", strings.Repeat("Harbour Bakery ", 20)
	u.queries[2].Place.Hours = "Mo-Fr 08:15-12:00,14:00-18:30; Sa 09:00-13:00; Su 22:00-02:00"
	encoder, err := paper.LearnEncoder(system, func(yield func(*vectorize.Place) bool) {
		for i := 0; i < len(u.queries) && yield(&u.queries[i].Place); i++ {
			u.queries[i].Threshold, u.queries[i].TopK = 0, -1
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	u.inputs = make([]paper.Inputs, len(u.queries))
	for i := range u.queries {
		encoder.Encode(&u.inputs[i], &u.queries[i].Place, new(vectorize.PaperExtractor))
	}
	u.weights = paper.NewWeights(encoder.Shape(), quant.Align, rand.New(rand.NewPCG(1, 0)))
	enlarge := func(m cpu.Matrix, factor float32) {
		for i := range m.Data {
			m.Data[i] *= factor
		}
	}
	enlarge(u.weights.Features, 4)
	enlarge(u.weights.Output, 4)
	for _, l := range u.weights.LSTMs {
		enlarge(l.Embedding, 60)
		enlarge(l.Recurrent, 2)
	}
	if u.model, err = newPaperModel(strings.Split("abcdefghijklmnopqrst", ""), encoder, u.weights, u.inputs); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestPaperModels(t *testing.T) {
	for _, system := range paper.Systems() {
		t.Run(system.Architecture, func(t *testing.T) {
			u := newUntrainedPaper(t, system)
			answers := modeltest.Score(t, model.NewCPUScorer(u.model), u.queries...)
			t.Run("follow Gorgonia", func(t *testing.T) { u.requireCloseToFloat(t, answers) })

			t.Run("depend on neither file, batch nor kernels", func(t *testing.T) {
				loaded := modeltest.Must(t, func() (*model.Model, error) { return model.Parse(modeltest.Marshal(t, u.model)) })
				for _, kernels := range cpu.Supported() {
					scorer := model.NewScorer(loaded, cpu.NewBackend(loaded.Network(), kernels))
					for i, query := range u.queries[:12] {
						if got := modeltest.Score(t, scorer, query)[0]; !reflect.DeepEqual(got, answers[i]) {
							t.Fatalf("%s, %+v: got %v, want %v", kernels.Name, query, got, answers[i])
						}
					}
				}
			})
		})
	}
}

func (u *untrainedPaper) requireCloseToFloat(t *testing.T, answers []model.Answer) {
	_, logits, err := paper.Forward(u.weights, u.inputs)
	if err != nil {
		t.Fatal(err)
	}
	var errorSquares, squares float64
	for i, answer := range answers {
		if len(answer.Tags) != len(u.model.Tags()) {
			t.Fatalf("place %d has %d tags", i, len(answer.Tags))
		}
		for _, tag := range answer.Tags {
			got, want := math.Log(float64(tag.Score)/float64(1-tag.Score)), float64(logits.Row(i)[tag.Tag])
			errorSquares, squares = errorSquares+(got-want)*(got-want), squares+want*want
		}
	}
	if share := math.Sqrt(errorSquares / squares); !(share < 0.03) {
		t.Errorf("the logits are off by %.1f%%", 100*share)
	}
}

func TestPaperFileMustFitItsArchitecture(t *testing.T) {
	system, _ := paper.FindSystem("base+s_geo+t_lstm")
	file := modeltest.Marshal(t, newUntrainedPaper(t, system).model)
	for _, c := range []struct{ from, to, want string }{
		{`"base+s_geo+t_lstm"`, `"base+s_geo"       `, "hidden layer"},
		{`"name.keys"`, `"name.KEYS"`, "vocabulary"},
		{`"countries"`, `"countriez"`, "vocabulary"},
		{`"hours.table"`, `"hours.TABLE"`, "an LSTM"},
	} {
		edited := modeltest.WithChecksum(bytes.Replace(file[:len(file)-crc32.Size], []byte(c.from), []byte(c.to), 1))
		if _, err := model.Parse(edited); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error %v, want %q", c.to, err, c.want)
		}
	}
}

func TestDivergedPaperWeightsAreRefused(t *testing.T) {
	system, _ := paper.FindSystem("base")
	for _, bad := range []float32{float32(math.NaN()), 1e9} {
		u := newUntrainedPaper(t, system)
		u.weights.LSTMs[0].Recurrent.Data[0] = bad
		body, _ := u.model.Parts().Body.(*arch.Paper)
		if _, err := newPaperModel(u.model.Tags(), body.Encoder, u.weights, u.inputs); err == nil {
			t.Errorf("a weight of %v was quantised", bad)
		}
	}
}
