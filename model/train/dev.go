package train

import (
	"context"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/eval"
	"github.com/pgtags/pgtags/model/internal/dataset"
)

// scoreDev records the best threshold on dev, and the scores there.
func scoreDev(ctx context.Context, info *model.Info, m *model.Model, float floatNetwork, data *trainingData) error {
	dev := data.dev
	if len(dev) == 0 {
		return nil
	}
	scorer := model.NewCPUScorer(m)
	defer scorer.Close()
	tally, err := eval.TallyExamples(ctx, m, scorer, data.devReader.Examples(dev))
	if err != nil {
		return err
	}
	completion, err := eval.TallyCompletion(ctx, m, scorer, data.devReader.Examples(dev))
	if err != nil {
		return err
	}
	best := tally.Best()
	info.Threshold = best.Threshold
	info.Dev = &model.DevScores{Examples: len(dev), FloatF1: best.F1, QuantizedF1: best.F1, Precision: best.Precision, Recall: best.Recall, MacroF1: best.MacroF1}
	if added := completion.At(model.DefaultThreshold); added.Truths > 0 {
		tuned := completion.Best()
		info.Dev.Completion = &model.CompletionScores{
			Additions: added.Right + added.Wrong,
			Precision: added.Precision, Recall: added.Recall, F1: added.F1, TunedThreshold: tuned.Threshold, TunedF1: tuned.F1,
		}
	}
	if float != nil {
		info.Dev.FloatF1, err = floatF1(m, float, dev)
	}
	return err
}

// floatF1 is the best micro-F1 of the network that m was quantised from.
func floatF1(m *model.Model, float floatNetwork, dev []dataset.Row) (float64, error) {
	tally := eval.NewTally(m)
	err := float.logits(dev, func(e *dataset.Row, logits []float32) {
		cpu.Sigmoid(logits)
		var answer model.Answer
		for tag, score := range logits[:len(m.Tags())] {
			if score >= eval.LowestThreshold {
				answer.Tags = append(answer.Tags, model.ScoredTag{Tag: int32(tag), Score: score})
			}
		}
		tally.AddRow(e, answer)
	})
	return tally.Best().F1, err
}
