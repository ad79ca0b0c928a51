package udf_test

import (
	"strings"
	"testing"
)

// Each place's tag is its band, in which TO and NA look like countries.
const trainBands = `
	UPDATE places SET culture = (ARRAY['TO', 'NA', 'Très cher'])[hashint4(id) % 2 + 2];
	CALL pgtags.train('bands', $$SELECT name, lat, lon, culture, ARRAY[culture] AS tags FROM places$$, epochs => 2);
	SELECT pgtags.activate('bands')`

func TestOwnCulturesWorkInEveryMechanism(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run(trainBands)
	c.expect("SELECT string_agg(concat_ws(' ', model, culture, replaces_position), ', ') FROM pgtags.cultures", "bands NA f, bands TO f, bands Très cher f")

	for range 2 {
		var wrong int
		rows, _ := c.Query(t.Context(), expand("SELECT best_tag(ARGS), culture FROM places"))
		for rows.Next() {
			if values := rows.RawValues(); string(values[0]) != string(values[1]) {
				wrong++
			}
		}
		if rows.Err() != nil || wrong > 0 {
			t.Errorf("%d streamed rows lack their band's tag (%v)", wrong, rows.Err())
		}
	}
	c.expect("SELECT count(*) FROM places WHERE best_tag(name, hours, lat, lon, lower(culture)) = culture", "3000")
	if streamed, ahead := s.rows("stream"), s.rows("read-ahead"); streamed != 6000 || ahead < 2900 {
		t.Errorf("%d calls streamed and %d were read ahead", streamed, ahead)
	}
	c.expect("SELECT best_tag('Hotel', NULL, 48.1, 2, ' TRÈS  CHER')", "Très cher")
	c.expect("SELECT string_agg(DISTINCT input, ' ') FROM explain_tags('Hotel', NULL, 48.1, 2, 'to')", "culture location name")
	c.expect("SELECT tag FROM pgtags.translate_tag('TO', 'to', 'na')", "NA")
	c.run("SELECT best_tag('Hotel', NULL, NULL, NULL, 'Panama')")

	for _, culture := range []string{"'PA'", "'cheap'", `E'NA\x01TO'`} {
		if failure := c.expectError("SELECT best_tag('Hotel', NULL, NULL, NULL, "+culture+")", "22023"); !strings.Contains(failure.Hint, "NA, TO, Très cher") {
			t.Errorf("%s: the hint is %q", culture, failure.Hint)
		}
	}
	c.expectError("SELECT best_tag('Hotel', NULL, NULL, NULL, 'Très cher', 'starter')", "22023")
	c.run("SELECT pgtags.rollback()")
	c.run("SELECT best_tag('Hotel', NULL, NULL, NULL, 'PA')")
	c.expectError("SELECT best_tag('Hotel', NULL, NULL, NULL, 'Très cher')", "22023")

	c.run("REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC")
	connect(t, s.proxied, s.newRole("barred")).expect("SELECT count(*) FROM pgtags.cultures", "0")
}
