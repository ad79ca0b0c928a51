package cli_test

import (
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model/eval"
)

func TestEvaluateCountsHitsAndMisses(t *testing.T) {
	path, _, _ := train(t, "--data", writePlaces(t, inventedPlaces(1200)))
	// Two hits, one false alarm, and two misses, of which one is a tag that the model lacks.
	data := writePlaces(t, `name,hours,lat,lon,tags
Lumpo 1,ask inside,,,Loom
Vexhall 2,,,,Quarry;Ferry
Vexhall 3,,,,Loom
`)
	evaluate := func(args ...string) (result eval.Evaluation) {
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

func TestEvaluateSaysHowCloseItComesToAPrecision(t *testing.T) {
	// The rows look alike to the model, so it cannot be right about more than half of them.
	data := writePlaces(t, "name,tags\n"+strings.Repeat("Sakura Sushi,Restaurant;Sushi\nSakura Sushi,Own;Other\n", 2))
	stdout, _, _ := run(t, "evaluate", "--data", data, "--precision", "0.9")
	const closest = `  No threshold gives a precision of 90.0% on these same rows. The highest is at threshold 0.\d\d.\n  At that threshold, `
	for _, want := range []string{
		`For completion.*\n` + closest + `2 of 4 additions are right \(50.0%\)`,
		`For classification.*\n` + closest + `4 of 8 tags are right \(50.0%\)`,
	} {
		if !regexp.MustCompile(want).MatchString(stdout) {
			t.Errorf("want %s in\n%s", want, stdout)
		}
	}
}

func TestEvaluateChoosesTheThresholdOnDev(t *testing.T) {
	// Dev has exactly the tags that pass 0.02, so no threshold can do better there than one as low.
	predicted, _, _ := run(t, "predict", "--threshold", "0.02", writePlaces(t, "name,hours,lat,lon\nLuna,,,\nSol,,,\nRoma,,,\n"))
	dev := writePlaces(t, strings.Replace(predicted, "predicted", "tags", 1))
	stdout, stderr, code := run(t, "evaluate", "--json", "--data", dev, "--dev", dev)
	var got eval.Evaluation
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || code != 0 || got.Tuned.Threshold > 0.1 || got.Tuned.F1 <= got.Default.F1 {
		t.Errorf("exit %d, %v, %+v, stderr %s", code, err, got, stderr)
	}
}

func TestEvaluateSortsErrorsAndFindsUnseenNames(t *testing.T) {
	training := writePlaces(t, inventedPlaces(1200))
	path, _, _ := train(t, "--data", training)
	// Lumpo is always a Loom, and Vexhall a Quarry.
	data := writePlaces(t, `name,hours,lat,lon,tags
LUMPO 3,,51.5,0,Loom
Lumpo 4,,51.5,0,Hand Loom
Vexhall 2,,48.8,2.3,Works
Vexhall 5,,48.8,2.3,Ferry
`)
	tree := writePlaces(t, "tag,parent\nHand Loom,Loom\nQuarry,Works\n")
	stdout, stderr, code := run(t, "evaluate", "--model", path, "--data", data, "--train", training, "--tree", tree, "--precision", "0.2", "--top", "2")
	if code != 0 || !strings.Contains(stderr, `lacks 1 tag of the model, such as "Kite, Shop"`) {
		t.Errorf("exit %d, stderr %s", code, stderr)
	}
	for _, want := range []string{
		"unseen names, default 0.50 0.0% 0.0% 0.0% 0.0% 0.0% 0.0% 1",
		"too general 1 33.3% too specific 1 33.3% unrelated 1 33.3%",
		"is the lowest that gives a precision of 20.0% on these same rows",
		"FR 2 0.0% 0.0% 0.0% GB 2 50.0% 50.0% 50.0%",
		"and 3 more",
	} {
		if !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
			t.Errorf("want %q in\n%s", want, stdout)
		}
	}
	if _, stderr, code := run(t, "evaluate", "--data", data, "--tree", writePlaces(t, "tag,parent\na,b\n")); code != 1 || !strings.Contains(stderr, "none of the model's tags") {
		t.Errorf("another model's tree: exit %d, stderr %s", code, stderr)
	}
	if _, stderr, code := run(t, "evaluate", "--data", data, "--precision", "90"); code != 2 || !strings.Contains(stderr, "such as 0.9") {
		t.Errorf("a percentage: exit %d, stderr %s", code, stderr)
	}
}
