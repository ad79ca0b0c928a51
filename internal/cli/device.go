package cli

import (
	"fmt"
	"log/slog"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cuda"
)

type deviceFlag struct {
	Device string `enum:"auto,cpu,cuda" default:"auto" help:"Where to run the model: ${enum}."`
}

// scorer puts the model on the chosen device. The caller closes it.
func (f deviceFlag) scorer(m *model.Model, logger *slog.Logger) (model.Scorer, error) {
	if f.Device == "cpu" {
		return model.NewCPUScorer(m), nil
	}
	backend, err := cuda.NewBackend(m.Network(), logger)
	switch {
	case err == nil:
		logger.Info("scoring on the GPU, which agreed with the CPU on a test batch", "device", backend.Device())
		return model.NewScorer(m, backend), nil
	case f.Device == "cuda":
		return nil, fmt.Errorf("--device cuda: %w; --device auto would use the CPU", err)
	default:
		logger.Info("scoring on the CPU", "reason", err)
		return model.NewCPUScorer(m), nil
	}
}
