package upgrade

import (
	"testing"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// firstRelease restores that release's dump, runs a script as its user would have, and upgrades.
func firstRelease(t *testing.T, script string, psqlFlags ...string) site {
	t.Helper()
	s := site{T: t, direct: pgtest.NewDatabase(t)}
	dump := refresh.ReplaceAll(s.unpack("testdata/0aa4e43/dump.sql.gz"), nil)
	s.run(append(dump, "RESET search_path;"+script...), "psql", append(psqlFlags, "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=-")...)
	s.pgtags("migrate", "up")
	s.proxied = pgtest.Connect(t, s.direct)
	return s
}

// A restore in one transaction gives people's rows the xmin of the job's records.
func TestAReleasedJobSparesAReloadedTable(t *testing.T) {
	t.Parallel()
	const reload = `CREATE TABLE labels AS SELECT id, name, hours, lat, lon, CASE WHEN id % 10 = 0 THEN '{Mine}' ELSE tags END AS tags FROM finished;
		TRUNCATE finished; INSERT INTO finished TABLE labels;`
	for _, flags := range [][]string{nil, {"--single-transaction"}} {
		s := firstRelease(t, reload, flags...)
		s.same("SELECT * FROM pgtags.without_guesses(NULL::finished)", "TABLE labels")
		s.pgtags("backfill", "undo", "finished")
		s.same("TABLE finished", "TABLE labels")
	}
}

// The script writes what two jobs of the release would have, in a database that was never restored.
func TestReleasedJobsKnowTheRowsThatTheyWrote(t *testing.T) {
	t.Parallel()
	s := firstRelease(t, `
		CREATE TABLE inns (id int PRIMARY KEY, name text, tags text[]);
		INSERT INTO inns SELECT generate_series(1, 4), 'Inn';
		INSERT INTO pgtags.backfills (id, target, first_name, first_oid, key_columns, tags_column, model, checksum, settings, state) OVERRIDING SYSTEM VALUE
		SELECT generate_series(11, 12), 'inns', 'public.inns', 'inns'::regclass, '{id}', 'tags', 'starter', '', '{}', 'done';
		WITH written AS (UPDATE inns SET tags = '{Hotel}')
		INSERT INTO pgtags.backfill_records VALUES (11, DEFAULT, 4, 4, 4, 0, 0, '{1,2,3,4}', '{Hotel,Hotel,Hotel,Hotel}', '{1,1,1,1}', '{t,t,t,t}', '{}', '{}');
		WITH written AS (UPDATE inns SET tags = tags || '{Bar}' WHERE id = 4)
		INSERT INTO pgtags.backfill_records VALUES (12, DEFAULT, 4, 1, 1, 0, 0, '{4}', '{Bar}', '{1}', '{f}', '{}', '{}');
		UPDATE inns SET tags = '{Hotel}' WHERE id = 1;`)
	s.pgtags("backfill", "undo", "inns", "--job=12")
	s.pgtags("backfill", "undo", "inns")
	s.same("SELECT id, tags FROM inns WHERE tags IS NOT NULL", "SELECT 1, '{Hotel}'::text[]")
}
