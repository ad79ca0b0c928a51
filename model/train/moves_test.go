package train

import (
	"testing"

	"github.com/pgtags/pgtags/model/internal/modeltest"
	"github.com/pgtags/pgtags/vectorize"
)

// All the examples from Dubai are cafes, and none with hours is a bank.
func TestOneSidedRowsDoNotOverruleAClearName(t *testing.T) {
	m := modeltest.Must(t, inventedModel)
	for place, want := range map[vectorize.Place]string{
		modeltest.At("New Bank", 25.2, 55.27):                "Bank",
		modeltest.At("Sushi", 25.2, 55.27):                   "Restaurant,Sushi",
		{Name: "New Bank", Culture: modeltest.Culture("AE")}: "Bank",
		{Name: "New Bank", Hours: "20:00-03:00"}:             "Bank",
		// A name that says nothing is still decided by where it is.
		modeltest.At("qzx", 25.2, 55.27): "Cafe",
	} {
		if got := modeltest.TagsOf(t, m, place); got != want {
			t.Errorf("%+v has tags %q, want %q", place, got, want)
		}
	}
}
