package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
)

func writePlaces(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "our places.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// inventedPlaces has names that give their tags away.
func inventedPlaces(rows int) string {
	kinds := []string{`Lumpo %d,,,,{Loom}`, `Zarkin %d,,,,"{""Kite, Shop"",Loom}"`, `Vexhall %d,,,,{Quarry}`}
	var text strings.Builder
	text.WriteString("name,hours,lat,lon,tags\n")
	for i := range rows {
		fmt.Fprintf(&text, kinds[i%len(kinds)]+"\n", i)
	}
	return text.String()
}

func train(t *testing.T, args ...string) (path, stdout, stderr string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "places.pgtags")
	stdout, stderr, code := run(t, append([]string{"train", "--out", path, "--epochs", "10"}, args...)...)
	if code != 0 {
		t.Fatalf("train %q: exit %d: %s", args, code, stderr)
	}
	return path, stdout, stderr
}

func loadModel(t *testing.T, path string) *model.Model {
	t.Helper()
	loaded, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func readBytes(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestTrainLearnsTheUsersOwnTags(t *testing.T) {
	data := writePlaces(t, inventedPlaces(1200)+"Not labelled yet,,,,\n")
	path, stdout, stderr := train(t, "--data", data, "--attribution", "Joe's survey")
	if !strings.Contains(stdout, "3 tags, from 1140 rows in 10 epochs") || !strings.Contains(stdout, "on 60 dev rows: 100.0%") {
		t.Errorf("stdout: %s", stdout)
	}
	if !strings.Contains(stderr, "left out 1 row") || !strings.Contains(stderr, "rows: 1140; tags: 3") ||
		strings.Count(stderr, "\n") != 12 || strings.ContainsAny(stderr, "\r\x1b") {
		t.Errorf("want a warning and one plain line an epoch, got %q", stderr)
	}
	info := loadModel(t, path).Info()
	if want := "pgtags train --data '" + data + `' --seed 1 --epochs 10 --attribution 'Joe'"'"'s survey'`; info.Command != want {
		t.Errorf("command: got %s, want %s", info.Command, want)
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("files beside the model: %v", left)
	}

	stdout, stderr, _ = run(t, "predict", "--model", path, writePlaces(t, "name,hours,lat,lon\nVexhall North,,,\n"))
	if want := "name,hours,lat,lon,predicted\nVexhall North,,,,{Quarry}\n"; stdout != want {
		t.Errorf("predict: got %q, want %q; stderr %s", stdout, want, stderr)
	}
}

func TestTrainLearnsBrandsAndWords(t *testing.T) {
	brands, words := writePlaces(t, "Name;Country;Tags\nOrrendo;;Quarry\nQuillix;FR;Quarry\n"), writePlaces(t, "name,tags\nSteinbruch,Quarry\n")
	path, _, stderr := train(t, "--data", writePlaces(t, inventedPlaces(1200)), "--brands", brands, "--words", words)
	if command := loadModel(t, path).Info().Command; !strings.Contains(command, "--brands") || !strings.Contains(command, "--words") || strings.Contains(stderr, "warning") {
		t.Errorf("command %s; stderr %s", command, stderr)
	}
	stdout, _, _ := run(t, "predict", "--model", path, writePlaces(t, "name,culture\nOrrendo,\nQuillix,FR\nSteinbruch 7,\n"))
	if strings.Count(stdout, "{Quarry}") != 3 {
		t.Errorf("predict: %s", stdout)
	}
	bad := writePlaces(t, "name,country,tags\nOrrendo,Atlantis,Quarry\n")
	if _, stderr, code := run(t, "train", "--data", words, "--brands", bad, "--out", path); code == 0 || !strings.Contains(stderr, "Atlantis") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestTrainPointsFewRowsToTheStarter(t *testing.T) {
	for rows, want := range map[int]bool{30: true, 1200: false} {
		if _, _, stderr := train(t, "--data", writePlaces(t, inventedPlaces(rows))); strings.Contains(stderr, "--from starter") != want {
			t.Errorf("%d rows: %s", rows, stderr)
		}
	}
}

func TestTrainIsDecidedByItsSeed(t *testing.T) {
	data, dev := writePlaces(t, inventedPlaces(90)), writePlaces(t, inventedPlaces(9))
	first, stdout, _ := train(t, "--data", data, "--dev", dev, "--seed", "7")
	if !strings.Contains(stdout, "from 90 rows") || !strings.Contains(stdout, "on 9 dev rows") {
		t.Errorf("stdout: %s", stdout)
	}
	again, _, _ := train(t, "--data", data, "--dev", dev, "--seed", "7")
	if !bytes.Equal(readBytes(t, first), readBytes(t, again)) {
		t.Error("one seed gave two files")
	}
	other, _, _ := train(t, "--data", data, "--dev", dev, "--seed", "8")
	if reflect.DeepEqual(loadModel(t, first).Network(), loadModel(t, other).Network()) {
		t.Error("two seeds gave one network")
	}
}

func TestTrainReadsAQueryAndKeepsNoPassword(t *testing.T) {
	config := pgtest.NewDatabase(t)
	path, _, _ := train(t, "--upstream", config.ConnString(), "--query",
		"SELECT 'Lumpo ' || i AS name, NULL AS hours, 1.5 AS lat, 2.5 AS lon, ARRAY['Loom', 'Kite Shop'] AS tags FROM generate_series(1, 30) i")
	trained := loadModel(t, path)
	if !slices.Equal(trained.Tags(), []string{"Kite Shop", "Loom"}) || trained.Info().Examples != 30 {
		t.Errorf("tags %q, info %+v", trained.Tags(), trained.Info())
	}
	if strings.Contains(trained.Info().Command, config.Password) {
		t.Errorf("the password is in %q", trained.Info().Command)
	}
}

func TestFailedTrainingLeavesFilesAlone(t *testing.T) {
	const earlier = "an earlier model"
	places := inventedPlaces(9)
	data, out := writePlaces(t, places), writePlaces(t, earlier)
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"--out", out}, 2, "either --data FILE or --query SQL"},
		{[]string{"--out", out, "--data", data, "--query", "SELECT"}, 2, "either --data FILE or --query SQL"},
		{[]string{"--out", out, "--data", "-", "--dev", "-"}, 2, "both be standard input"},
		{[]string{"--out", data, "--data", data}, 1, "overwrite its own data"},
		{[]string{"--out", t.TempDir(), "--data", data}, 1, "not a regular file"},
		{[]string{"--out", filepath.Join(t.TempDir(), "missing", "model"), "--data", data}, 1, "cannot write in its folder"},
		{[]string{"--out", out, "--data", data + ".missing"}, 1, "places.csv.missing"},
		{[]string{"--out", out, "--data", writePlaces(t, "name,hours,lat,lon\nLumpo,,,\n")}, 1, `no column "tags"`},
		{[]string{"--out", out, "--data", writePlaces(t, inventedPlaces(0))}, 1, "has no rows with tags"},
		{[]string{"--out", out, "--data", data, "--dev", writePlaces(t, places+"Lumpo,,91,0,{Loom}\n")}, 1, "line 11: lat 91"},
	} {
		if _, stderr, code := run(t, append([]string{"train"}, c.args...)...); code != c.code || !strings.Contains(stderr, c.want) {
			t.Errorf("%q: exit %d, %s; want %d, %s", c.args, code, stderr, c.code, c.want)
		}
	}
	if string(readBytes(t, out)) != earlier || string(readBytes(t, data)) != places {
		t.Error("a file was changed")
	}
}
