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

// restored gives a new database made from a dump.
func (s site) restored() site {
	s.Helper()
	dump := s.run(nil, "pg_dump")
	s.direct = pgtest.NewDatabase(s)
	s.run(refresh.ReplaceAll(dump, nil), "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1")
	s.proxied = pgtest.Connect(s, s.direct)
	return s
}

// wantUndone checks that without_guesses and undo both leave a table as it was before its job, but for some rows.
func (s site) wantUndone(table, rowsLeft string) {
	s.Helper()
	pgtest.Exec(s, s.proxied, "CREATE TEMP TABLE wanted AS SELECT * FROM "+table+" WHERE "+rowsLeft+" UNION ALL SELECT * FROM before_backfill WHERE NOT ("+rowsLeft+")")
	s.same("SELECT * FROM pgtags.without_guesses(NULL::"+table+")", "TABLE wanted")
	s.pgtags("backfill", "undo", table, "--job", s.value("SELECT min(job) FROM pgtags.backfill_jobs WHERE target = '"+table+"'::regclass"))
	s.same("TABLE "+table, "TABLE wanted")
	pgtest.Exec(s, s.proxied, "DROP TABLE wanted")
}

// relabel has a person add to the tags of row 1, and choose the very tags that row 2 has.
func relabel(table string) string {
	return "UPDATE " + table + " SET tags = CASE id WHEN 1 THEN tags || '{Mine}' ELSE tags END WHERE id IN (1, 2);"
}

func TestARestoreForgivesNoEditSinceTheUpgrade(t *testing.T) {
	t.Parallel()
	s := firstRelease(t, "")
	pgtest.Exec(s, s.proxied, relabel("finished"))
	s.restored().wantUndone("finished", "true")
	s.wantUndone("finished", "id IN (1, 2)")
	s.restored().wantUndone("finished", "true")
}

// In one transaction, the script's edits pass for part of the dump.
func TestAReleasedDumpIsTrustedOnlyWhereTheTagsAreAsTheJobLeftThem(t *testing.T) {
	t.Parallel()
	s := firstRelease(t, `UPDATE finished SET tags = tags || '{Mine}' WHERE id IN (1, 2, 3, 4);
		INSERT INTO pgtags.backfills (id, target, first_name, first_oid, home, key_columns, tags_column, model, checksum, settings, state) OVERRIDING SYSTEM VALUE
		VALUES (12, 'finished', 'public.finished', 0, 0, '{id}', 'tags', 'starter', '', '{}', 'done');
		INSERT INTO pgtags.backfill_records VALUES (12, DEFAULT, 1, 1, 1, 0, 0, '{4}', '{Mine}', '{1}', '{f}', '{}', '{}');`, "--single-transaction")
	s.same("SELECT key FROM pgtags.proposals WHERE job = 1 AND status = 'unsure' GROUP BY key", "VALUES (1), (2), (3)")
	s.pgtags("backfill", "undo", "finished", "--job=12")
	s.wantUndone("finished", "id IN (1, 2, 3)")
}

func TestABackfillGivesReleasedJobsTheTriggers(t *testing.T) {
	t.Parallel()
	s := firstRelease(t, "")
	for table, flags := range map[string][]string{"unfinished": nil, "finished": {"--where=false"}} {
		pgtest.Exec(s, s.proxied, relabel(table))
		s.pgtags(append([]string{"backfill", table}, flags...)...)
		pgtest.Exec(s, s.proxied, "UPDATE "+table+" SET tags = tags WHERE id = 3")
	}
	s = s.restored()
	s.wantUndone("unfinished", "id IN (1, 2, 3)")
	s.wantUndone("finished", "id IN (1, 2, 3)")
	s.same("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "SELECT 0")
}

func TestNewTriggersDoNotVouchForTheTimeWithout(t *testing.T) {
	t.Parallel()
	s := firstRelease(t, "")
	s.pgtags("backfill", "finished", "--where=false")
	pgtest.Exec(s, s.proxied, "SELECT pgtags.untrack_edits('finished');"+relabel("finished"))
	s.pgtags("backfill", "finished", "--where=false")
	s.wantUndone("finished", "id IN (1, 2)")
}
