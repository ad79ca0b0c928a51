package predict

import (
	"math"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf/protocol"
)

func TestOnlyLongAnswersShortenARun(t *testing.T) {
	p := &Predictor{tags: make([]string, 5000), tagBytes: 20}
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
		calls := make([]Call, 3000)
		for i := range calls {
			calls[i] = Call{Call: protocol.Call{Query: c.query}, predictor: p}
		}
		if got := AnswerableAtOnce(calls); got < c.least || got > c.most {
			t.Errorf("%+v: %d calls at once, want %d to %d", c.query, got, c.least, c.most)
		}
	}
}
