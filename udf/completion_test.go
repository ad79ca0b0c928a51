package udf_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/sql"
)

func TestSecondCompletionChangesNothing(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	tags := []string{"Bank", "Restaurant", "Pizza", "Hotel", "Shop", "Cafe", "Late Night", `a "b", \c`}
	rapid.Check(t, func(t *rapid.T) {
		known := rapid.SliceOfN(rapid.SampledFrom(tags), 0, 4).Draw(t, "known")
		shuffled := rapid.Permutation(slices.Concat(known, known)).Draw(t, "shuffled")
		literal := func(tags []string) string {
			if len(tags) == 0 && rapid.Bool().Draw(t, "null") {
				return "NULL::text[]"
			}
			return sql.QuoteLiteral(string(sql.AppendTextArray(nil, tags))) + "::text[]"
		}
		options := fmt.Sprintf("ARGS, threshold => %v, top_k => %s", rapid.SampledFrom([]float64{0, 0.01, 0.2, 0.5, 0.9}).Draw(t, "threshold"),
			rapid.SampledFrom([]string{"NULL", "NULL", "1", "2", "5"}).Draw(t, "top_k"))
		query := fmt.Sprintf(`
			SELECT bool_and(first = complete_tags(%[1]s, known => first) AND first[:%[4]d] = coalesce(%[2]s, '{}')
			                AND first[%[4]d + 1:] = (complete_tags(%[1]s, known => %[3]s))[2 * %[4]d + 1:])
			FROM (SELECT *, complete_tags(%[1]s, known => %[2]s) AS first FROM places WHERE id <= 5 OFFSET 0) p`,
			options, literal(known), literal(shuffled), len(known))
		if holds, err := c.try(query); err != nil || holds != "t" {
			t.Fatalf("%s gives %q, %v", query, holds, err)
		}
	})
}

func TestOrderAndRepeatsOfKnownTagsChangeNoAnswer(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	tags := []string{"Thai", "Chinese", "chinese", "Pizza", "Restaurant", "Hotel", "Bank", "Shoe Store", "Supermarket", "Shop", "Late Night"}
	rapid.Check(t, func(t *rapid.T) {
		known := rapid.SliceOfN(rapid.SampledFrom(tags), 2, 5).Draw(t, "known")
		shuffled := rapid.Permutation(slices.Concat(known, known)).Draw(t, "shuffled")
		name := rapid.SampledFrom([]string{"'Golden Dragon'", "'Farmacia Centrale'", "NULL"}).Draw(t, "name")
		answers := func(known []string) string {
			answer, err := c.try(fmt.Sprintf(`SELECT (best_tag_in('Cuisine', %[1]s), best_tag_in('Shop', %[1]s), group_score('Shop', %[1]s),
				ARRAY(SELECT tag_conflicts(%[1]s)), ARRAY(SELECT explain_completion(%[1]s)),
				ARRAY(SELECT DISTINCT tag_scores(%[1]s, threshold => 0.1) ORDER BY 1))::text`,
				name+", known => "+sql.QuoteLiteral(string(sql.AppendTextArray(nil, known)))))
			if err != nil {
				t.Fatal(err)
			}
			return answer
		}
		if got, want := answers(shuffled), answers(known); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestGroups(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	const nowhere = "NULL, NULL, NULL"
	for query, want := range map[string]string{
		"best_tag_in('Cuisine', 'Pizzeria Roma', " + nowhere + ")":                                                  "Pizza",
		"best_tag_in(' cuisine', 'Pizzeria Roma', " + nowhere + ", known => '{Restaurant}')":                        "Pizza",
		"best_tag_in('Cuisine', 'Pizzeria Roma', " + nowhere + ", known => '{Cafe,Sushi,pizza}')":                   "pizza",
		"best_tag_in('Cuisine', NULL, " + nowhere + ", known => '{Sushi}')":                                         "Sushi",
		"best_tag_in('Cuisine', NULL, " + nowhere + ") IS NULL":                                                     "t",
		"best_tag_in(NULL, 'Pizzeria Roma', " + nowhere + ") IS NULL":                                               "t",
		"best_tag_in('Cuisine', 'National Bank', " + nowhere + ", threshold => NULL) IS NULL":                       "f",
		"best_tag_in('Shop', 'National Bank', " + nowhere + ", threshold => 0.5) IS NULL":                           "t",
		"group_score('Shop', 'National Bank', " + nowhere + ") < 0.1":                                               "t",
		"group_score('Shop', 'Sunrise Shoe Store', " + nowhere + ") > 0.8":                                          "t",
		"group_score('Shop', NULL, " + nowhere + ", known => '{Supermarket}')":                                      "1",
		"group_score('Shop', NULL, " + nowhere + ") IS NULL":                                                        "t",
		"parent FROM pgtags.tags WHERE model = 'starter' AND tag = 'Pizza'":                                         "Cuisine",
		"count(*) FROM pgtags.tag_groups WHERE model = 'starter' AND (tag_group, tag) = ('Shop', 'Supermarket')":    "1",
		"(tag, instead)::text FROM tag_conflicts('National Savings Bank', " + nowhere + ", known => '{Hotel,Own}')": "(Hotel,Bank)",
		"count(*) FROM tag_conflicts('National Savings Bank', " + nowhere + ", known => '{Bank}')":                  "0",
		"complete_tags('Sakura Sushi', " + nowhere + ", known => '{RESTAURANT,sushi}') && '{Restaurant,Sushi}'":     "f",
		"complete_tags('Sakura Sushi', " + nowhere + ", known => '{\" shoe store\"}')":                              `{" shoe store"}`,
		"best_tag_in('Shop', 'Sakura Sushi', " + nowhere + ", known => '{\"shoe store\"}')":                         "shoe store",
		"count(*) FROM tag_conflicts(NULL, " + nowhere + ", known => '{Bank}')":                                     "0",
		"DISTINCT piece FROM explain_completion('Zio', " + nowhere + ", known => '{Cafe}') WHERE input = 'known'":   "Cafe",
	} {
		c.expect("SELECT "+query, want)
	}
	c.expectError("SELECT group_score('Shops and such', 'Bank', "+nowhere+")", "22023")
	c.expectError("SELECT count(*) FROM places WHERE best_tag_in(CASE id WHEN 900 THEN 'None' ELSE 'Shop' END, ARGS) > ''", "22023")
	c.expectError("SELECT complete_tags('Bank', "+nowhere+", known => ARRAY[repeat('x', 2000000)])", "22001")
}

// A volatile argument keeps a call from being read ahead.
func TestEveryFunctionReadsAheadWithKnownTagsAndGivesWhatItIsAsked(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.run(`UPDATE places SET tags = (ARRAY[NULL, '{}', '{Restaurant}', '{Hotel,NULL,"Own tag"}', '{{Bank},{Shop}}', '[0:0]={Cafe}'])[id % 6 + 1]::text[]`)
	for _, call := range []string{
		"complete_tags(ARGS, known => %s)", "tag_scores(ARGS, 0.1, 3, %s)", "explain_completion(ARGS, %s)", "tag_conflicts(ARGS, known => %s)",
		"best_tag_in('Cuisine', ARGS, known => %s)", "group_score((ARRAY['Shop', 'Cuisine'])[id %% 2 + 1], ARGS, %s)",
	} {
		const all = "SELECT md5(string_agg(f::text, '' ORDER BY id, f::text)) FROM places, %s f WHERE id <= 150"
		want := c.run(fmt.Sprintf(all, fmt.Sprintf(call, "CASE WHEN random() >= 0 THEN tags END")))
		before := s.rows("ask")
		c.expect(fmt.Sprintf(all, fmt.Sprintf(call, "tags")), want)
		if asks := s.rows("ask") - before; asks > 20 || want == "" {
			t.Errorf("%s took %d asks to give %q", call, asks, want)
		}
	}
}
