package cli

import (
	"errors"
	"log/slog"

	"github.com/pgtags/pgtags/model"
)

type deviceFlag struct {
	Device string `enum:"auto,cpu,cuda" default:"auto" help:"Where to run the model: ${enum}."`
}

// scorer puts the model on the chosen device. The caller closes it.
func (f deviceFlag) scorer(m *model.Model, logger *slog.Logger) (model.Scorer, error) {
	if f.Device == "cuda" {
		return nil, errors.New("--device cuda: this build has no CUDA back end")
	}
	scorer := model.NewCPUScorer(m)
	logger.Debug("model loaded", "device", scorer.Device())
	return scorer, nil
}
