package cli_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
)

func TestEvaluateCountsHitsAndMisses(t *testing.T) {
	path, _, _ := train(t, "--data", writePlaces(t, inventedPlaces(1200)))
	// Two hits, one false alarm, and two misses, of which one is a tag that the model lacks.
	data := writePlaces(t, `name,hours,lat,lon,tags
Lumpo 1,ask inside,,,Loom
Vexhall 2,,,,Quarry;Ferry
Vexhall 3,,,,Loom
`)
	evaluate := func(args ...string) (result model.Evaluation) {
		t.Helper()
		stdout, stderr, code := run(t, append([]string{"evaluate", "--json", "--model", path, "--data", data}, args...)...)
		if err := json.Unmarshal([]byte(stdout), &result); err != nil || code != 0 || !strings.Contains(stderr, "hours of 1 row") {
			t.Fatalf("exit %d, %v, stderr %s", code, err, stderr)
		}
		return result
	}
	got := evaluate()
	if s := got.Default; got.Examples != 3 || got.UnknownTags != 1 || math.Abs(s.Precision-2.0/3) > 1e-9 || s.Recall != 0.5 {
		t.Errorf("got %+v", got)
	}
	if want := loadModel(t, path).Info().Threshold; got.Tuned.Threshold != want {
		t.Errorf("tuned at %v, want the model's %v", got.Tuned.Threshold, want)
	}

	stdout, _, _ := run(t, "evaluate", "--model", path, "--data", data)
	if want := "default 0.50 66.7% 50.0% 57.1%"; !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
		t.Errorf("want %q in\n%s", want, stdout)
	}
}

func TestEvaluateChoosesTheThresholdOnDev(t *testing.T) {
	// Dev has exactly the tags that pass 0.02, so no threshold can do better there than one as low.
	predicted, _, _ := run(t, "predict", "--threshold", "0.02", writePlaces(t, "name,hours,lat,lon\nLuna,,,\nSol,,,\nRoma,,,\n"))
	dev := writePlaces(t, strings.Replace(predicted, "predicted", "tags", 1))
	stdout, stderr, code := run(t, "evaluate", "--json", "--data", dev, "--dev", dev)
	var got model.Evaluation
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 || got.Tuned.Threshold > 0.1 || got.Tuned.F1 <= got.Default.F1 {
		t.Errorf("exit %d, %v, %+v, stderr %s", code, err, got, stderr)
	}
}
