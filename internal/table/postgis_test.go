package table_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/table"
)

func TestProjectedNumbersNeverPassForDegrees(t *testing.T) {
	for _, value := range []string{
		"0101000020110F000000000000000024400000000000003440",
		"SRID=3857;POINT(10 20)",
		`"{""type"":""Point"",""crs"":{""type"":""name"",""properties"":{""name"":""EPSG:3857""}},""coordinates"":[10,20]}"`,
	} {
		for _, column := range []string{"geom", "location"} {
			_, err := collect(table.Open(t.Context(), "file", strings.NewReader("name,tags,"+column+"\nInn,Hotel,"+value+"\n"), nil))
			if err == nil || !strings.Contains(err.Error(), `column "`+column+`" has SRID 3857`) {
				t.Errorf("%s in %s: got %v", value, column, err)
			}
		}
	}
}
