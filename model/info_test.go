package model_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
)

func TestSummaryGivesNoPrecisionOfAFewAdditions(t *testing.T) {
	for additions, want := range map[int]string{5: "too few additions", 500: "60.0% of additions are right"} {
		info := model.Info{Dev: &model.DevScores{Completion: &model.CompletionScores{Additions: additions, Precision: 0.6, Recall: 0.1}}}
		if summary := info.Summary()[1]; !strings.Contains(summary, want) {
			t.Errorf("with %d additions: %s", additions, summary)
		}
	}
}
