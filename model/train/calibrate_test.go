package train

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFitLineFindsTheTrueChances(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	outcomes := make([]outcome, 50_000)
	for i := range outcomes {
		o := &outcomes[i]
		if o.logit = 8*random.Float64() - 3; random.Float64() < 1/(1+math.Exp(-0.8*o.logit+0.3)) {
			o.truth = 1
		}
	}
	if scale, shift := fitLine(outcomes); math.Abs(scale-0.8) > 0.03 || math.Abs(shift+0.3) > 0.03 {
		t.Errorf("scale %v and shift %v, want 0.8 and -0.3", scale, shift)
	}
	if scale, shift := fitLine(nil); scale != 1 || shift != 0 {
		t.Errorf("without outcomes: scale %v and shift %v", scale, shift)
	}
}
