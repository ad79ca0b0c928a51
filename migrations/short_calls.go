package migrations

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// The first release required a name, hours, lat and lon, so a user may have written a shorter
// function of the same name. Defaults on ours would make its calls ambiguous, or take them over.
// So ours goes without them for as long as the user's exists.

var placeFunctions = []string{
	"complete_tags", "tag_scores", "best_tag", "best_tag_in", "group_score", "tag_conflicts", "explain_tags", "explain_completion",
}

// lackingDefaults lists the placeFunctions that are not yet installed with defaults. shared has those whose
// name a user's function also has, and others has the rest.
func lackingDefaults(ctx context.Context, tx pgx.Tx) (shared, others []string, err error) {
	err = tx.QueryRow(ctx, `
		SELECT array_agg(name) FILTER (WHERE shared), array_agg(name) FILTER (WHERE shared IS NOT TRUE)
		FROM unnest($1::text[]) AS name, LATERAL (
			SELECT bool_or(NOT ours) AS shared, bool_or(ours AND pronargs - pronargdefaults < 4) AS has_defaults
			FROM pg_proc, LATERAL (SELECT (pronamespace = to_regnamespace('public') AND proargnames @> '{hours,lat,model}' AND strpos(prosrc, 'pgtags.') > 0) IS TRUE) AS p (ours)
			WHERE proname = name) AS found
		WHERE has_defaults IS NOT TRUE`, placeFunctions).Scan(&shared, &others)
	return shared, others, err
}

// withoutDefaults edits a script so that the named functions have no defaults for name, hours, lat and lon.
func withoutDefaults(script string, names []string) string {
	for _, name := range names {
		start := "CREATE OR REPLACE FUNCTION public." + name + "("
		if before, after, found := strings.Cut(script, start); found {
			script = before + start + strings.Replace(after, " DEFAULT NULL", "", 4) + fmt.Sprintf(`
				DO $$ BEGIN RAISE WARNING 'the database has its own function %s, so that of pgtags needs all of name, hours, lat and lon'
					USING HINT = 'For short calls, rename or drop yours, and run "pgtags migrate up" again.'; END $$;`, name)
		}
	}
	return script
}
