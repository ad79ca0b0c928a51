package table_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/vectorize"
)

func openTwoFiles(t *testing.T, first, second string) *table.Reader {
	rows, err := table.Open(t.Context(), "places.zip", strings.NewReader(zipped(t, "a.csv", first, "b.csv", second)), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(rows.Close)
	return rows
}

func TestFieldsOfSeveralFilesFollowTheJoinedHeader(t *testing.T) {
	rows := openTwoFiles(t, "id,name\n1,Moon\n", "name,id\nLuna,2\n")
	for _, want := range [][]string{{"1", "Moon"}, {"2", "Luna"}} {
		if _, _, err := rows.NextExample(); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(rows.Fields(), want) {
			t.Errorf("the fields are %q, want %q", rows.Fields(), want)
		}
	}
}

func TestCulturesAreResolvedInSeveralFiles(t *testing.T) {
	provinces, err := vectorize.NewOwnCultures([]string{"NA", "TO"}, true)
	if err != nil {
		t.Fatal(err)
	}
	rows := openTwoFiles(t, "name,culture\nMoon,na\n", "name,culture\nLuna,Atlantis\n")
	rows.Cultures = &provinces

	row, err := rows.Next()
	if err != nil || row.Place.Own.Number != 1 || row.Place.Culture != 0 {
		t.Errorf("got %+v, %v; want the province NA, and not Namibia", row.Place, err)
	}
	if _, err := rows.Next(); err == nil || !strings.Contains(err.Error(), `b.csv, line 2: culture "Atlantis"`) {
		t.Errorf("got %v, want an error with the row of the unknown culture", err)
	}
}
