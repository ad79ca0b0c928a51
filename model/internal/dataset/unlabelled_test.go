package dataset

import (
	"slices"
	"testing"

	"github.com/pgtags/pgtags/model"
)

func TestVerdictsSayWhichTagsARowRecords(t *testing.T) {
	reader := NewReader(model.StarterTree())
	for _, c := range []struct {
		example  model.Example
		recorded []string
	}{
		{model.Example{Tags: []string{"Cafe"}, Rejected: []string{"Bank"}}, []string{"Bank", "Cafe", "Pizza", "Sushi"}},
		{model.Example{Rejected: []string{"Bank"}}, []string{"Bank"}},
		{model.Example{Tags: []string{"Cafe"}, Undecided: []string{"Pizza"}}, []string{"Bank", "Cafe", "Sushi"}},
		{model.Example{Tags: []string{"Cafe"}, Unlabelled: []string{"Cuisine"}, Rejected: []string{"Sushi"}}, []string{"Bank", "Cafe", "Sushi"}},
	} {
		row, err := reader.Row(&c.example)
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.DeleteFunc([]string{"Bank", "Cafe", "Pizza", "Sushi"}, row.Unlabelled.Holds); !slices.Equal(got, c.recorded) {
			t.Errorf("%+v records %q, want %q", c.example, got, c.recorded)
		}
		for back, err := range reader.Examples([]Row{row}) {
			if err != nil {
				t.Fatal(err)
			}
			if again, _ := reader.Row(&back); again.Unlabelled != row.Unlabelled {
				t.Errorf("%+v comes back as %+v", c.example, back)
			}
		}
	}
}
