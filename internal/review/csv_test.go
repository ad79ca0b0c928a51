package review_test

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/review"
)

const clean = `name,predicted,verdict,key
A,Bank,yes,p400-e200-n1-w1-t1of2
A,Cafe,no,p400-e200-n1-w1-t2of2
B,Bank,yes,p400-e200-n2-w1-t1of1
C,Bank,,p400-e200-n3-w1-t1of1
`

func TestASheetSurvivesASpreadsheet(t *testing.T) {
	lines := strings.SplitAfter(clean, "\n")
	slices.Reverse(lines[1:])
	semicolons := strings.ReplaceAll(clean, ",", ";")
	want := read(t, clean).Project()
	for name, text := range map[string]string{
		"semicolons and a mark": "\uFEFF" + semicolons,
		"tabs and CRLF":         strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(clean),
		"capitals":              strings.ToUpper(clean),
		"a title, empty rows":   "Spring review,,,\n,,,\n" + strings.ReplaceAll(clean, "\n", "\n,,,\n"),
		"sorted":                strings.Join(lines, ""),
		"booleans":              strings.NewReplacer(",yes", ", TRUE ", ",no", ",FALSE").Replace(clean),
		"numbers":               strings.NewReplacer(";yes", ";1,00", ";no", ";0.0E+00").Replace(semicolons),
		"moved columns":         regexp.MustCompile(`(?m)^(.*),(.*)$`).ReplaceAllString(clean, "$2,$1"),
	} {
		if got := read(t, text).Project(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got\n%v\nwant\n%v", name, got, want)
		}
	}
}

func TestADamagedSheetNamesTheLineAndTheCause(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"B,Bank,yes", "B,Bank,x"}:     `line 4: the verdict "x" is neither yes nor no`,
		{"B,Bank,yes", "B,Bank,0.5"}:   `line 4: the verdict "0.5"`,
		{"n2-w1-t1of1", "n2-w1-t2of1"}: "line 4: the key \"p400-e200-n2-w1-t2of1\" is not one that pgtags wrote",
		{"p400-e200-n2-w1-t1of1", ""}:  "line 4: the row has no key",
		{"e200-n2", "e201-n2"}:         "line 4: the key p400-e201-n2-w1-t1of1 is from another review",
		{"t2of2", "t2of3"}:             "line 3: the key p400-e200-n1-w1-t2of3 is from another review",
		{"n3", "n2"}:                   "line 5: the key p400-e200-n2-w1-t1of1 is also on an earlier row",
		{"verdict", "opinion"}:         `no column "verdict"`,
	} {
		_, err := review.Read(t.Context(), "sheet", strings.NewReader(strings.Replace(clean, change[0], change[1], 1)))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", change, err, want)
		}
	}
}

func TestSavingKeepsAddedColumns(t *testing.T) {
	const noted = "\uFEFFMy notes,Name,predicted,verdict,key\n\"closed, I think\",A,Bank,Y,p4-e2-n1-w1-t1of1\n"
	if got := string(read(t, noted).CSV()); got != noted {
		t.Errorf("got %q", got)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=cmd|' /C calc'!A0": "'=cmd|' /C calc'!A0", "+81": "'+81", "-1": "'-1", "@home": "'@home", " =1": "' =1",
		"a;=1": "a;'=1", "a\t=1": "a\t'=1", "<script>": "<script>", "a-b=c": "a-b=c",
	} {
		saved := draw(t, places(1, name+" Cafe"), 1, 1).CSV()
		if !bytes.Contains(saved, []byte("\n"+want+" Cafe,")) {
			t.Errorf("%q was saved in %q", name, saved)
		}
		if again := read(t, string(saved)).CSV(); !bytes.Equal(again, saved) {
			t.Errorf("%q changed on a second save: %q", name, again)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Fuzz(func(t *testing.T, text string) {
		sheet, err := review.Read(t.Context(), "sheet", strings.NewReader(text))
		if err != nil {
			return
		}
		result := sheet.Project()
		if p := result.Projection; p != nil && !(p.Precision.Low >= result.StoredPrecision && p.Precision.High <= 1+1e-9) {
			t.Errorf("the projection is out of range: %+v", p)
		}
	})
}

func TestSavingKeepsTheLinesAroundTheTable(t *testing.T) {
	const table = "name,predicted,verdict,key\nA,Bank,yes,p4-e2-n1-w1-t1of1\n"
	text := "sep=;\r\nSpring review;by the office\r\n\r\n" + strings.ReplaceAll(table, ",", ";") + ";;;\nNote: ask again, in May;;;\n"
	const want = "\uFEFFSpring review,by the office\n\n" + table + "\n\"Note: ask again, in May\",,,\n"
	got := string(read(t, text).CSV())
	if again := string(read(t, got).CSV()); got != want || again != want {
		t.Errorf("got %q, then %q", got, again)
	}
}
