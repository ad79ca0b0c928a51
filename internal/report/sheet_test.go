//go:build browser

package report_test

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// formula finds a cell that a spreadsheet would run, whichever separator it expects.
var formula = regexp.MustCompile(`(^|[;\t\r\n])[\s"]*[=+\-@]`)

func readSheet(t *testing.T, file []byte) [][]string {
	t.Helper()
	text, marked := bytes.CutPrefix(file, []byte("\uFEFF"))
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	if err != nil || !marked {
		t.Fatalf("%q: %v", file, err)
	}
	for _, cell := range slices.Concat(rows...) {
		if formula.MatchString(cell) {
			t.Errorf("the cell %q is a formula", cell)
		}
	}
	return rows
}

// judge fills in a sheet's verdicts by id and tag, and saves it as a European spreadsheet does.
func judge(t *testing.T, rows [][]string, verdicts map[string]string) (path string) {
	t.Helper()
	column := func(name string) int { return slices.Index(rows[0], name) }
	for _, row := range rows[1:] {
		row[column("verdict")] = verdicts[row[column("id")]+" "+row[column("predicted")]]
	}
	var text bytes.Buffer
	writer := csv.NewWriter(&text)
	writer.Comma, writer.UseCRLF = ';', true
	path = filepath.Join(t.TempDir(), "judged.csv")
	if err := writer.WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnEditedSheetAppliesToTheTable(t *testing.T) {
	var places []model.Example // invented
	add := func(name string, tags ...string) {
		places = append(places, model.Example{Place: vectorize.Place{Name: name, Lat: -33.9, Lon: -70.6, HasPosition: true}, Tags: tags})
	}
	add("Pizzeria Chain", "Restaurant")
	add("Pizzeria Chain", "Restaurant")
	add("=1+1 Pizzeria", "Restaurant")
	add("@Pizzeria \"Vexa\", Köln;=2+2\n-3", "Restaurant")
	add("Pizzeria " + strings.Repeat("long ", 40))
	add("Bank Lumpo", "Cafe")
	add("Noodle Lumpo", "Restaurant", "+Own")

	database := pgtest.NewDatabase(t)
	if err := schema.Up(t.Context(), database); err != nil {
		t.Fatal(err)
	}
	conn := pgtest.Connect(t, database)
	tables := 0
	withEachDevice(t, render(t, build(t, places, nil)), func(t *testing.T, b *tab, h inputDevice) {
		tables++
		table := "places" + idOf(tables)
		pgtest.Exec(t, conn, "CREATE TABLE "+table+" (id text PRIMARY KEY, name text, tags text[])")
		for i, p := range places {
			pgtest.Exec(t, conn, "INSERT INTO "+table+" VALUES ($1, $2, $3)", idOf(i+1), p.Place.Name, p.Tags)
		}
		apply := func(sheet, wantOutput, wantTags string) {
			t.Helper()
			var out strings.Builder
			args := []string{"review", "--sheet", sheet, "--apply", table, "--upstream", database.ConnString()}
			if code := cli.Run(t.Context(), args, cli.Streams{Out: &out, Err: &out}); code != 0 || !strings.HasPrefix(out.String(), table+": "+wantOutput) {
				t.Errorf("exit %d: %s", code, &out)
			}
			var tags string
			if err := conn.QueryRow(t.Context(), "SELECT string_agg(tags::text, ' ' ORDER BY id) FROM "+table).Scan(&tags); err != nil {
				t.Fatal(err)
			}
			equal(t, "tags", tags, wantTags)
		}

		b.expect("#additions-download", "Download 8 rows")
		b.fill(h, "#tag-search", "pizza")
		h.press(`#tag-table a[href="#additions"]`)
		b.expect("#additions-status", "5 additions at threshold 0.50")
		b.expect("#additions-table", "Pizzeria Chain Restaurant Pizza 0.87 2 places")
		h.press("#additions-table summary")
		b.expect("#additions-table details", "001 Chile -33.9000, -70.6000")
		b.expect("#additions-table details", "002 Chile")
		rows := readSheet(t, b.download(h, "#additions-download", "additions-pizza.csv"))
		equal(t, "rows", len(rows), 1+5)
		equal(t, "a row", find(t, rows, func(row []string) bool { return slices.Contains(row, "#003") }), []string{
			"'=1+1 Pizzeria", "Pizza", "", "Add it?", "Restaurant", "CL", "https://www.openstreetmap.org/?mlat=-33.9&mlon=-70.6&zoom=18", "0.875", "#003",
		})
		const pizzerias = "{Restaurant,Pizza} {Restaurant} {Restaurant,Pizza} {Restaurant,Pizza} {Pizza}"
		apply(judge(t, rows, map[string]string{"#001 Pizza": "yes", "#002 Pizza": "no", "#003 Pizza": "y", "#004 Pizza": "yes", "#005 Pizza": "yes"}),
			"4 accepted, 1 rejected", pizzerias+" {Cafe} {Restaurant,+Own}")

		b.fill(h, "#doubts-search", "006")
		rows = readSheet(t, b.download(h, "#doubts-download", "doubts.csv"))
		equal(t, "rows of one doubt", len(rows), 1+2)
		apply(judge(t, rows, map[string]string{"#006 Cafe": "no", "#006 Bank": "yes"}), "1 accepted, 1 rejected", pizzerias+" {Bank} {Restaurant,+Own}")

		b.fill(h, "#map-search", "noodle")
		rows = readSheet(t, b.download(h, "#map-download", "places-noodle.csv"))
		apply(judge(t, rows, map[string]string{"#007 '+Own": "no", "#007 Asian": "yes"}), "1 accepted, 1 rejected", pizzerias+" {Bank} {Restaurant,Asian}")
	})
}

func TestTablesOfFiguresDownload(t *testing.T) {
	b := newTab(t)
	b.open(render(t, build(t, inventedPlaces(), inventedTree(t))), laptop)
	tags := readSheet(t, b.download(mouse{b}, "#tag-download", "tags-at-0-50.csv"))
	equal(t, "the first tag", slices.Delete(tags[1], 3, 4), []string{"Pizza", "10", "20", "0.33333", "1"})
	equal(t, "cultures", len(readSheet(t, b.download(mouse{b}, "#culture-download", "cultures.csv"))), 1+2)
	equal(t, "the closest tags", readSheet(t, b.download(mouse{b}, "#pairs-download", "close-tags.csv"))[1][:2], []string{"Restaurant", "Pizza"})
}
