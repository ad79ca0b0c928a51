package udf_test

import (
	"fmt"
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

func TestShortCallsStreamAndReadAhead(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.expect("SELECT complete_tags(name), best_tag(name, lat => lat, lon => lon) FROM places ORDER BY id", "{Bank}")
	c.expect("SELECT count(*) FROM places WHERE best_tag(name) = 'Bank'", banks)
	if streamed, ahead := s.rows("stream"), s.rows("read-ahead"); streamed != 6000 || ahead < 2900 {
		t.Errorf("%d calls streamed and %d were read ahead", streamed, ahead)
	}
	for _, call := range []string{
		"complete_tags('Bank'%s)", "tag_scores('Bank'%s)", "best_tag('Bank'%s)", "explain_tags('Bank'%s)", "explain_completion('Bank'%s, known => '{ATM}')",
		"best_tag_in('Shop', 'Bakery'%s)", "group_score('Shop', 'Bakery'%s)", "tag_conflicts('National Savings Bank'%s, known => '{Hotel}')",
	} {
		want := c.run(fmt.Sprintf("SELECT "+call, ", NULL, NULL, NULL"))
		if got := c.run(fmt.Sprintf("SELECT "+call, "")); got != want || got == "" {
			t.Errorf("%s gives %q when short, and %q in full", call, got, want)
		}
	}
	c.expect("SELECT complete_tags_at(NULL, 'Bank')", "{Bank}")
	c.expectError("SELECT complete_tags_at(point(1, 2), 'Bank')", "42804")
}
