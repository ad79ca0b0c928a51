package udf_test

import (
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

func TestPlaceholdersCountAsMissing(t *testing.T) {
	t.Parallel()
	conn := pgtest.Connect(t, proxytest.New(t).Proxied)
	var samePlace, noName bool
	err := conn.QueryRow(t.Context(), `
		SELECT ARRAY(SELECT s FROM tag_scores('Marlow Kitchen', NULL, 0, 0, threshold => 0.01) s) =
		       ARRAY(SELECT s FROM tag_scores('Marlow Kitchen', NULL, NULL, NULL, threshold => 0.01) s),
		       complete_tags(U&'\200B', NULL, NULL, NULL) IS NULL`).Scan(&samePlace, &noName)
	if err != nil || !samePlace || !noName {
		t.Errorf("0, 0 is no position: %v; an invisible name is none: %v; %v", samePlace, noName, err)
	}
}
