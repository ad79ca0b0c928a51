package experiment_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/pgtags/pgtags/internal/experiment"
	"github.com/pgtags/pgtags/internal/table"
)

func TestWriteSplitKeepsEveryColumnOfParquet(t *testing.T) {
	type row struct {
		ID   string `parquet:"id"`
		Name string `parquet:"name"`
		Tags string `parquet:"tags"`
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{"a1", "Moon", "Motel"}, {"b2", "Luna", "Cafe"}}); err != nil {
		t.Fatal(err)
	}
	rows, err := table.Open(t.Context(), "places.parquet", &file, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	dir := t.TempDir()
	if _, _, err := experiment.WriteSplit(rows, dir, 1); err != nil {
		t.Fatal(err)
	}

	var got []string
	for _, name := range []string{"train.csv", "dev.csv", "test.csv"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, strings.Fields(string(text))[1:]...)
	}
	slices.Sort(got)
	if want := []string{"a1,Moon,Motel", "b2,Luna,Cafe"}; !slices.Equal(got, want) {
		t.Errorf("the parts have the rows %q, want %q", got, want)
	}
}
