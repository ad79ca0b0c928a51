package cli_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model/insight"
)

func TestCulturesMarksWhatACountryCallsAPlace(t *testing.T) {
	text := "name,hours,lat,lon,tags\n"
	for i := range 400 {
		text += fmt.Sprintf("Lumpo %d,,51.5,0,Loom\nLumpo %[1]d,,48.8,2.3,Quarry\nVexhall %[1]d,,48.8,2.3,Ferry\n", i)
	}
	data := writePlaces(t, text)
	path, _, _ := train(t, "--data", data)

	stdout, stderr, code := run(t, "cultures", "--model", path, "--data", data)
	if want := "tag FR GB Loom 0.00 - 66.67 + Quarry 66.67 + 0.00 - Ferry 33.33 33.33 +"; code != 0 || !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) {
		t.Errorf("exit %d, stderr %s, want %q in\n%s", code, stderr, want, stdout)
	}

	stdout, stderr, _ = run(t, "cultures", "--model", path, "--data", data, "--cultures", "uk,fr-FR,GB", "--sample", "50", "--json")
	var got insight.CultureTable
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Places != 50 || !slices.Equal(got.Cultures, []string{"GB", "FR"}) {
		t.Errorf("got %+v, %v, stderr %s", got, err, stderr)
	}

	if _, stderr, code := run(t, "cultures", "--model", path, "--data", data, "--cultures", "JP,IT"); code != 1 || !strings.Contains(stderr, "not learnt the culture of JP or IT") {
		t.Errorf("unknown cultures: exit %d, stderr %s", code, stderr)
	}
	elsewhere := writePlaces(t, "name,lat,lon\nLumpo,35.7,139.7\nLumpo,41.9,12.5\nLumpo,48.8,2.3\n")
	if _, stderr, code := run(t, "cultures", "--model", path, "--data", elsewhere); code != 1 || !strings.Contains(stderr, "that the model has learnt") {
		t.Errorf("places in unknown cultures: exit %d, stderr %s", code, stderr)
	}
}

func TestCulturesRefusesWhatCannotBeCompared(t *testing.T) {
	data := writePlaces(t, "name,hours,lat,lon\nLumpo,,51.5,0\n")
	for flags, want := range map[string]string{
		"":                 "not from two cultures",
		"--cultures=JP":    "two different cultures",
		"--cultures=ja,FR": "ja-JP",
		"--threshold=50":   "from 0.01 to 1",
	} {
		if _, stderr, code := run(t, append([]string{"cultures", "--data", data}, strings.Fields(flags)...)...); code == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, stderr %s", flags, code, stderr)
		}
	}
}

func TestOwnCulturesWorkInTheCommands(t *testing.T) {
	text := "name,hours,lat,lon,culture,tags\n"
	for i := range 300 {
		text += fmt.Sprintf("Lumpo %d,,51.5,0,cheap,Loom\nLumpo %[1]d,,51.5,0,dear,Quarry\n", i)
	}
	data := writePlaces(t, text)
	path, _, stderr := train(t, "--data", data)
	if !strings.Contains(stderr, "cultures of your own: 2 (cheap, dear), read beside the position") {
		t.Errorf("train says %s", stderr)
	}
	for want, command := range map[string][]string{
		"tag cheap dear Loom 100.00 + 0.00 -": {"cultures", "--data", data},
		"dear,Quarry,{Quarry}":                {"predict", data},
		"100.0%":                              {"evaluate", "--data", data},
		"would add 0 tags":                    {"report", "--data", data, "--out", path + ".html"},
		`line 3: culture "mid" is not one`:    {"predict", writePlaces(t, "name,culture\nLumpo,DEAR\nLumpo,mid\n")},
	} {
		stdout, stderr, _ := run(t, append(command, "--model", path)...)
		if !strings.Contains(strings.Join(strings.Fields(stdout+stderr), " "), want) {
			t.Errorf("%s: want %q in %.500s %s", command[0], want, stdout, stderr)
		}
	}
}
