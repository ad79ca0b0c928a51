package trainer

import (
	"io"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/udf"
)

func TestColumnErrorsNameNoFlag(t *testing.T) {
	for columns, want := range map[string]string{
		"name":           `no column "tags"`,
		"firma,tags":     `no column "name"`,
		"name,lat,tags":  `no column "lon"`,
		"name,name,tags": "could both be name",
		"name,tags,tags": "could both be tags",
	} {
		_, _, err := Train(t.Context(), udf.TrainingJob{Columns: strings.Split(columns, ","), NextRow: func() ([]string, error) { return nil, io.EOF }})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasSuffix(err.Error(), "with AS") || strings.Contains(err.Error(), "--") {
			t.Errorf("%s: error %v, want %q and advice for SQL", columns, err, want)
		}
	}
}
