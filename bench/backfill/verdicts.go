//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pgtags/pgtags/internal/test/rig"
)

const (
	verdictCount = 5000
	// freshRows is how many places of --fresh get the next suggestions.
	freshRows = 30_000
)

// measureVerdicts hides the tags of most places, judges suggestions by those tags, and retrains. Both
// models then suggest tags for fresh places, and are compared on as many as the first makes by default.
func (b *bench) measureVerdicts(ctx context.Context, fresh string, labelled int) error {
	folder, err := os.MkdirTemp("", "verdicts")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if _, err := b.Conn.Exec(ctx, "ALTER TABLE source RENAME TO truth"); err != nil {
		return err
	}
	if err := b.LoadSource(ctx, fresh, freshRows); err != nil {
		return err
	}
	fmt.Printf("\n%d places, %d with tags\n\n| Seed | Verdicts that accept | Suggestions | Right, before | After |\n|--:|--:|--:|--:|--:|\n", b.rows, labelled)
	before, after := filepath.Join(folder, "before.pgtags"), filepath.Join(folder, "after.pgtags")
	for round := range b.rounds {
		seed := fmt.Sprint("--seed=", round+1)
		s := script{bench: b, ctx: ctx}
		s.sql(`DROP TABLE IF EXISTS places, fresh; DELETE FROM pgtags.storages;
			CREATE TABLE places AS SELECT id, name, hours, lat, lon, CASE WHEN id <= %d THEN tags END AS tags FROM truth; ALTER TABLE places ADD PRIMARY KEY (id);
			CREATE TABLE fresh AS SELECT id, name, hours, lat, lon, NULL::text[] AS tags FROM source; ALTER TABLE fresh ADD PRIMARY KEY (id); ANALYZE`, labelled)
		s.pgtags("train", "--table=places", "--from=starter", seed, "--out", before)
		s.pgtags("backfill", "places", "--suggest", "--where=tags IS NULL", "--model", before)
		s.sql(`CREATE TEMP TABLE judged AS SELECT key, tag, tag = ANY (tags) AS is_right
			FROM pgtags.suggestions JOIN truth ON id = key::int ORDER BY md5(key || tag || '%s') LIMIT %d`, seed, verdictCount)
		s.sql(`SELECT pgtags.accept_where('places', '(key, tag) IN (SELECT key, tag FROM judged WHERE is_right)'),
			pgtags.reject_where('places', '(key, tag) IN (SELECT key, tag FROM judged WHERE NOT is_right)'); DROP TABLE judged`)
		accepted := s.number("SELECT 100 * share_accepted FROM pgtags.verdicts WHERE tag IS NULL AND min_score = 0 AND judged = %d", verdictCount)
		s.pgtags("train", "--table=places", "--from=starter", seed, "--out", after)

		const suggestions = "FROM pgtags.suggestions JOIN source ON id = key::int WHERE target = 'fresh'::regclass"
		const precision = "SELECT 100 * avg(is_right::int) FROM (SELECT tag = ANY (tags) AS is_right " + suggestions + " ORDER BY score DESC LIMIT %.0f) best HAVING count(*) = %.0[1]f"
		s.pgtags("backfill", "fresh", "--suggest", "--model", before)
		count := s.number("SELECT count(*) " + suggestions)
		rightBefore := s.number(precision, count)
		s.pgtags("backfill", "fresh", "--suggest", "--threshold=0.3", "--model", after)
		rightAfter := s.number(precision, count)
		if s.err != nil {
			return s.err
		}
		fmt.Printf("| %d | %.1f%% | %.0f | %.1f%% | %.1f%% |\n", round+1, accepted, count, rightBefore, rightAfter)
	}
	return nil
}

// A script does nothing after its first error.
type script struct {
	*bench
	ctx context.Context
	err error
}

func (s *script) sql(format string, arguments ...any) {
	if s.err == nil {
		_, s.err = s.Conn.Exec(s.ctx, fmt.Sprintf(format, arguments...))
	}
}

func (s *script) number(format string, arguments ...any) (value float64) {
	if s.err == nil {
		s.err = s.Conn.QueryRow(s.ctx, fmt.Sprintf(format, arguments...)).Scan(&value)
	}
	return value
}

func (s *script) pgtags(arguments ...string) {
	if s.err == nil {
		s.err = rig.Run(s.Command(s.ctx, append([]string{s.Binary}, arguments...)...))
	}
}
