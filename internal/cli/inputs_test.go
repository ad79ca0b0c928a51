package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestWhatIsLeftOutOfAFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"name,hours,lat,lon,tags\nLuna,,1,2,Bar\n,,,,\nSource: invented office,,,,\n": `skipped 1 row that is not a place, at line 4: "Source: invented office"`,
		"name,title,tags\nLuna,,Bar\n,Dr,Bar\n":                                       `1 row has nothing in "name" but a value in "title", which is not read`,
		`{"name":"Luna","categories":["Bar"]}{"name":"Sol","tags":["Bar"]}`:           `1 row has nothing in "tags" but a value in "categories", which is not read`,
	} {
		if _, stderr, code := run(t, "evaluate", "--data", writePlaces(t, text)); code != 0 || !strings.Contains(stderr, want) {
			t.Errorf("exit %d, stderr %q, want %q", code, stderr, want)
		}
	}
}

func TestEveryCommandReadsATableAndNamesIt(t *testing.T) {
	config := pgtest.NewDatabase(t)
	t.Setenv("PGTAGS_UPSTREAM", config.ConnString())
	succeed(t, "migrate", "up")
	conn := pgtest.Connect(t, config)
	pgtest.Exec(t, conn, `CREATE TABLE own (code text PRIMARY KEY, name text, culture text, tags text[]);
		INSERT INTO own VALUES ('a', 'Hotel Luna', 'IT', '{Hotel}'), ('b7', 'Farmacia Centrale', 'FR', NULL);
		CREATE TABLE keyless AS TABLE own`)
	page := filepath.Join(t.TempDir(), "report.html")
	for name, hasKey := range map[string]bool{"own": true, "keyless": false} {
		stdout, stderr, _ := run(t, "report", "--table", name, "--out", page)
		if !strings.Contains(stdout, "1 tag to 1 of 2 places") || strings.Contains(stderr, "no column called id") == hasKey {
			t.Errorf("%s: stdout %q, stderr %q", name, stdout, stderr)
		}
	}
	if _, stderr, _ := run(t, "evaluate", "--table", "own"); !strings.Contains(stderr, "left out 1 row of table own") {
		t.Errorf("stderr %q", stderr)
	}

	pgtest.Exec(t, conn, "UPDATE own SET culture = '$$$$' WHERE code = 'b7'")
	for _, command := range [][]string{{"report", "--out", page}, {"evaluate"}, {"cultures"}} {
		_, stderr, _ := run(t, append(command, "--table", "own")...)
		expect(t, stderr, `table own has no column for hours`)
		expect(t, stderr, `table own, row 2 \(id "b7", name "Farmacia Centrale"\): culture`)
	}
	succeed(t, "models", "compare", "starter", "starter", "--table", "keyless")
	succeed(t, "experiment", "split", "--table", "keyless", "--dir", t.TempDir())
}

func TestLabelsThatMatchNothingAreAnError(t *testing.T) {
	foreign, usual := writePlaces(t, "name,tags\nLuna,amenity=bar\n"), writePlaces(t, "name,tags\nLuna,Bar\n")
	out := filepath.Join(t.TempDir(), "model.pgtags")
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"evaluate", "--data", foreign}, `such as "amenity=bar", is known to the model`},
		{[]string{"evaluate", "--data", usual, "--dev", foreign}, `such as "amenity=bar", is known to the model`},
		{[]string{"evaluate", "--data", writePlaces(t, "name,tags\nLuna,{}\n")}, "every list of tags in"},
		{[]string{"evaluate", "--data", writePlaces(t, "name,tags\n,Bar\n")}, "no rows with both a name and tags"},
		{[]string{"train", "--out", out, "--data", usual, "--dev", foreign}, "have no tag in common"},
		{[]string{"experiment", "--dir", t.TempDir(), "--arch", "brknna", "--data", usual, "--dev", usual, "--test", foreign}, "have no tag in common"},
	} {
		if _, stderr, code := run(t, c.args...); code != 1 || !strings.Contains(stderr, c.want) {
			t.Errorf("%v: exit %d, stderr %q, want %q", c.args, code, stderr, c.want)
		}
	}
}

func TestCellsSurviveOurOwnFiles(t *testing.T) {
	const cells = `=1+1,'=2+2,"\N",'t Hoekje`
	original := writePlaces(t, "name,a,b,c,tags\n"+cells+",Bar\n")
	asText := func(path string) string {
		stdout, _, _ := run(t, "predict", "--verbatim", "--threshold", "1", path)
		return stdout
	}
	want := "name,a,b,c,tags,predicted\n" + `=1+1,"'=2+2","\N",'t Hoekje,Bar,{}` + "\n"
	marked, _, _ := run(t, "predict", original)
	dir := t.TempDir()
	run(t, "experiment", "split", "--data", original, "--dir", dir)
	split, _ := os.ReadFile(filepath.Join(dir, "train.csv"))
	for _, text := range []string{marked, string(split)} {
		if !strings.Contains(text, "\n'=1+1,''=2+2,") {
			t.Errorf("a spreadsheet would run %q", text)
		}
	}
	for _, text := range []string{marked, string(split), asText(original)} {
		if got := asText(writePlaces(t, text)); got != want {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}
