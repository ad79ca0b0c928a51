package train

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/internal/modeltest"
)

// trainUntil is interrupted after the given number of steps, unless that is 0.
func trainUntil(t *testing.T, steps int, examples []model.Example, options Options) (m *model.Model, taken int, err error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Epochs, options.Progress = 3, func(Progress) {
		if taken++; taken == steps {
			cancel()
		}
	}
	m, err = Train(ctx, modeltest.Stream(examples), options)
	return m, taken, err
}

func TestResumedTrainingEndsAsAnUnbrokenRun(t *testing.T) {
	examples := modeltest.Examples(1000)
	want, allSteps, err := trainUntil(t, 0, examples, Options{})
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Checkpoint: filepath.Join(t.TempDir(), "state")}
	for _, steps := range []int{7, allSteps / 3, 1} {
		if _, _, err := trainUntil(t, steps, examples, options); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		allSteps -= steps
	}
	got, taken, err := trainUntil(t, 0, examples, options)
	if err != nil || taken != allSteps || !bytes.Equal(modeltest.Marshal(t, got), modeltest.Marshal(t, want)) {
		t.Errorf("the model differs, or %d steps were left and not %d; error %v", taken, allSteps, err)
	}
}

func TestCheckpointOfAnotherJobIsRefusedAndKept(t *testing.T) {
	examples, path := modeltest.Examples(300), filepath.Join(t.TempDir(), "state")
	if _, _, err := trainUntil(t, 2, examples, Options{Checkpoint: path}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	renamed := modeltest.Examples(300)
	renamed[5].Place.Name += "!"
	for _, c := range []struct {
		file     []byte
		examples []model.Example
		seed     uint64
		want     string
	}{
		{saved, renamed, 0, "other rows"},
		{saved, examples, 1, "other options"},
		{saved[:len(saved)/2], examples, 0, "damaged"},
		{[]byte(checkpointMagic), examples, 0, "damaged"},
		{[]byte("name,tags\n"), examples, 0, "something else"},
	} {
		if err := os.WriteFile(path, c.file, 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := trainUntil(t, 1, c.examples, Options{Checkpoint: path, Seed: c.seed})
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(after, c.file) {
			t.Errorf("error %v, want %q and the file as it was", err, c.want)
		}
	}
}
