package udf

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pgtags/pgtags/model"
)

type unclosableScorer struct{ model.Scorer }

func (unclosableScorer) Close() error { panic("cannot close") }

func TestPanicInClosingAModelIsOnlyLogged(t *testing.T) {
	var log strings.Builder
	synctest.Test(t, func(*testing.T) {
		r := &resident{}
		r.predictor.Store(&predictor{batcher: newBatcher(unclosableScorer{}, nil)})
		models := &residents{logger: slog.New(slog.NewTextHandler(&log, nil)), metrics: newMetrics(nil), stored: map[modelKey]*resident{{}: r}}
		models.trim()
		synctest.Wait()
	})
	if !strings.Contains(log.String(), "cannot close") {
		t.Errorf("the log has %q", &log)
	}
}
