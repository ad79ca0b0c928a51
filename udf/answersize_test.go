package udf

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
)

// A verboseScorer gives every place all its tags, and counts the places.
type verboseScorer struct {
	model.Scorer
	tags, scored int
}

func (*verboseScorer) Device() string { return "test" }

func (s *verboseScorer) Score(queries []model.Query, answers []model.Answer) error {
	s.scored += len(queries)
	for i := range queries {
		answers[i].Tags = make([]model.ScoredTag, s.tags)
	}
	return nil
}

func TestWindowOfLongAnswersIsScoredOnlyAsFarAsItIsStaged(t *testing.T) {
	const rows, tags = 4096, 5000
	scorer := &verboseScorer{tags: tags}
	p := &predictor{batcher: newBatcher(scorer, newMetrics(nil)), tags: make([]string, tags), elements: [][]byte{[]byte("a_tag")}, tagBytes: 5}
	var calls []packedArguments
	for row := range rows {
		calls = append(calls, packedArguments{name: "place " + strconv.Itoa(row), threshold: new(0.0)})
	}
	window := scoreWindow(t.Context(), &Engine{maxArgumentBytes: smallestArgumentLimit}, map[string]*predictor{"": p}, nil, 1, packWindow(calls))
	if !window.wait() {
		t.Fatal(window.err)
	}
	if staged := strings.Count(window.choices, "1"); staged == 0 || scorer.scored > 2*staged {
		t.Errorf("%d rows were scored and %d staged", scorer.scored, staged)
	}
	for _, answer := range p.batcher.express.answers[:cap(p.batcher.express.answers)] {
		if cap(answer.Tags) > 0 {
			t.Fatal("the batcher keeps a long answer")
		}
	}
}

func TestOnlyLongAnswersShortenARun(t *testing.T) {
	p := &predictor{tags: make([]string, 5000), tagBytes: 20}
	for _, c := range []struct {
		query       model.Query
		least, most int
	}{
		{model.Query{Threshold: 0.5, TopK: -1}, 3000, 3000},
		{model.Query{Threshold: 0, TopK: 3}, 3000, 3000},
		{model.Query{Threshold: 0, TopK: -1}, 1, 50},
		{model.Query{Threshold: 1e-300, TopK: math.MaxInt32}, 1, 50},
		{model.Query{Threshold: math.Copysign(0, -1), TopK: -1}, 1, 50},
	} {
		calls := make([]call, 3000)
		for i := range calls {
			calls[i] = call{query: c.query, predictor: p}
		}
		if got := answerableAtOnce(calls); got < c.least || got > c.most {
			t.Errorf("%+v: %d calls at once, want %d to %d", c.query, got, c.least, c.most)
		}
	}
}
