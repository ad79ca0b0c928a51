package cli_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestImportKeepsWhatPredictWrote(t *testing.T) {
	config := pgtest.NewDatabase(t)
	predicted, _, _ := run(t, "predict", "--column", "name=Firma", writePlaces(t, `{"Firma":"=Luna","geometry":{"type":"Point","coordinates":[9,45]}}`))
	args := []string{"import", "--upstream", config.ConnString(), "--table", "places", "--column", "name=Firma", writePlaces(t, predicted)}
	for _, want := range []string{"created table places with 1 row; its key is id\n", "added 1 row to table places\n"} {
		if stdout, stderr, code := run(t, args...); code != 0 || !strings.HasPrefix(stdout, want+`column "name" comes from "Firma"`) {
			t.Fatalf("exit %d, stdout %q, stderr %q", code, stdout, stderr)
		}
	}
	var got string
	err := pgtest.Connect(t, config).QueryRow(t.Context(), "SELECT concat_ws(' ', name, lat, lon, left(predicted, 1)) FROM places WHERE id = 2").Scan(&got)
	if err != nil || got != "=Luna 45 9 {" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestColumnFlagTakesOnlyOurColumns(t *testing.T) {
	if _, stderr, code := run(t, "predict", "--column", "Firma=name", "-"); code != 2 || !strings.Contains(stderr, `"Firma" is not one of name, hours`) {
		t.Errorf("exit %d, stderr %q", code, stderr)
	}
}
