package trainer

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/udf"
	"github.com/pgtags/pgtags/vectorize"
)

func TestTrainingKeepsTheTreeAndMeasuresCompletion(t *testing.T) {
	tree, err := tagtree.New(map[string][]string{"Pasta": {"Dish"}, "Diner": {"Food"}, "Cobbler": {"Craft"}})
	if err != nil {
		t.Fatal(err)
	}
	from, err := train.Train(t.Context(), func(yield func(model.Example, error) bool) {
		yield(model.Example{Place: vectorize.Place{Name: "Zio"}, Tags: []string{"Diner", "Cobbler"}}, nil)
	}, train.Options{Tree: tree, Epochs: 1})
	if err != nil {
		t.Fatal(err)
	}
	var rows [][]string // invented
	for i := range 1600 {
		rows = append(rows, []string{"Zio " + strings.Repeat("i", i%20), "{Diner,Pasta}", ""}, []string{"Zio", "{Diner}", "Dish"}, []string{"Lumpo", "{Loom}", ""})
	}
	var notices strings.Builder
	file, _, err := Train(t.Context(), udf.TrainingJob{
		From: from, Columns: []string{"name", "tags", "unlabelled"},
		Notify: func(notice string) { notices.WriteString(notice + "\n") },
		NextRow: func() (row []string, err error) {
			if len(rows) == 0 {
				return nil, io.EOF
			}
			row, rows = rows[0], rows[1:]
			return row, nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	trained, err := model.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	if got := trained.Taxonomy().Groups(); !slices.Equal(got, []string{"Dish", "Food"}) {
		t.Errorf("groups = %q", got)
	}
	for _, want := range []string{`lacks 1 of the 3 tags, such as "Loom"`, "\nclassification, of places without tags: ", "% of additions are right"} {
		if !strings.Contains(notices.String(), want) {
			t.Errorf("no %q in:\n%s", want, &notices)
		}
	}
}
