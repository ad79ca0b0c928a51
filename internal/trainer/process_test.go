package trainer

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/udf"
)

// idleChild makes the test binary a child that only reads its input.
const idleChild = "idle-child"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == idleChild {
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func TestPanicInFeedingRowsFailsOnlyTheTraining(t *testing.T) {
	_, _, err := InChild(idleChild)(t.Context(), udf.TrainingJob{NextRow: func() ([]string, error) { panic("broken row") }})
	if err == nil || !strings.Contains(err.Error(), "broken row") || strings.Contains(err.Error(), "goroutine") {
		t.Errorf("got %v, want the panic without its stack", err)
	}
}
