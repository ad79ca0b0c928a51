package train

import (
	"math"
	"slices"

	"github.com/pgtags/pgtags/model/internal/dataset"
	"github.com/pgtags/pgtags/model/network"
)

// outcome is one tag's logit for one place, and 1 if the place has the tag.
type outcome struct{ logit, truth float64 }

// calibrate gives all logits one scale and one shift, so that on dev a score is the chance of being right.
// Training on augmented examples leaves the scores a little off.
func calibrate(f *floatModel, tags []string, dev []dataset.Row) error {
	const mostExamples, lowestLogit = 50_000, -3
	var outcomes []outcome
	err := f.forward(plainCases(dev[:min(len(dev), mostExamples)]), func(e *dataset.Row, graph *network.Graph, row int) {
		for tag, logit := range graph.Logits.Row(row)[:f.tags] {
			if logit < lowestLogit || e.Unlabelled.Holds(tags[tag]) {
				continue
			}
			o := outcome{logit: float64(logit)}
			if slices.Contains(e.Tags, int32(tag)) {
				o.truth = 1
			}
			outcomes = append(outcomes, o)
		}
	})
	scale, shift := fitLine(outcomes)
	for i := range f.weights.Output.Data {
		f.weights.Output.Data[i] *= float32(scale)
	}
	for i, bias := range f.weights.OutputBias.Data {
		f.weights.OutputBias.Data[i] = float32(scale*float64(bias) + shift)
	}
	return err
}

// fitLine is logistic regression by Newton's method. A prior keeps a few outcomes from
// moving it far, and limits keep a dev set of another kind from undoing the training.
func fitLine(outcomes []outcome) (scale, shift float64) {
	const prior, iterations, largestStep, mostScale, mostShift = 30, 20, 0.1, 2, 1
	scale = 1
	for range iterations {
		byScale, byShift := prior*(scale-1), prior*shift
		xx, x1, ones := float64(prior), 0.0, float64(prior)
		for _, o := range outcomes {
			p := 1 / (1 + math.Exp(-scale*o.logit-shift))
			slope := p * (1 - p)
			byScale, byShift = byScale+(p-o.truth)*o.logit, byShift+p-o.truth
			xx, x1, ones = xx+slope*o.logit*o.logit, x1+slope*o.logit, ones+slope
		}
		determinant := xx*ones - x1*x1
		scale -= min(max((ones*byScale-x1*byShift)/determinant, -largestStep), largestStep)
		shift -= min(max((xx*byShift-x1*byScale)/determinant, -largestStep), largestStep)
		scale, shift = min(max(scale, 1.0/mostScale), mostScale), min(max(shift, -mostShift), mostShift)
	}
	return scale, shift
}
