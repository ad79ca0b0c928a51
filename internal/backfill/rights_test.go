package backfill_test

import (
	"strings"
	"testing"
)

func (db database) wantError(message, statement string) {
	db.Helper()
	if _, err := db.conn.Exec(db.Context(), statement); err == nil || !strings.Contains(err.Error(), message) {
		db.Errorf("%s: got %v, want %q", statement, err, message)
	}
}

const (
	visibleHistory = `SELECT ARRAY[EXISTS (TABLE pgtags.backfill_jobs), EXISTS (TABLE pgtags.backfill_tags),
		EXISTS (TABLE pgtags.backfill_rejects), EXISTS (TABLE pgtags.own_backfill_records)]`
	inventJob = `INSERT INTO pgtags.own_backfills (target, first_name, first_oid, key_columns, tags_column, model, checksum, settings, storage)
		VALUES ('places', 'public.places', 0, '{n}', 'tags', 'starter', '', '{}', 1)`
	inventRecord = `INSERT INTO pgtags.own_backfill_records VALUES
		($job, DEFAULT, 1, 1, 1, 0, 0, '{}', '{}')`
)

func TestRolesSeeAndWriteOnlyWhatTheyMay(t *testing.T) {
	db := newDatabase(t, 100)
	tagger, reader, stranger, rival := db.as("tagger"), db.as("reader"), db.as("stranger"), db.as("rival")
	db.exec(`GRANT SELECT, UPDATE (tags) ON places TO tagger, rival; GRANT SELECT ON places TO reader;
		UPDATE places SET lat = 100 WHERE n = 6`)
	stranger.wantRefusal("you need SELECT", adding(t, "New")...)
	reader.wantRefusal("you need UPDATE", adding(t, "New")...)
	reader.backfill(adding(t, "New", "--dry-run")...)
	tagger.backfill(adding(t, "New")...)

	tagger.want(visibleHistory, "{t,t,t,t}")
	reader.want(visibleHistory, "{t,t,t,f}")
	stranger.want(visibleHistory, "{f,f,f,f}")
	for _, table := range []string{"backfills", "backfill_chunks", "backfill_records"} {
		tagger.wantError("permission denied", "TABLE pgtags."+table)
	}
	reader.wantError("check option", inventJob)
	rival.wantError("check option", strings.Replace(inventRecord, "$job", "1", 1))
	rival.wantError("permission denied", "UPDATE pgtags.own_backfills SET role = 'tagger'")
	rival.exec("DELETE FROM pgtags.own_backfill_records; DELETE FROM pgtags.own_backfills")

	// A role may write what it likes into its own job, which nobody else's undo applies.
	rival.exec(inventJob)
	job := rival.text("SELECT id FROM pgtags.own_backfills")
	rival.exec(strings.Replace(inventRecord, "$job", job, 1))
	db.wantRefusal("no job to undo", "undo", "places")
	db.wantRefusal("belongs to role rival", "undo", "places", "--job", job)
	wantText(t, tagger.backfill("undo", "places"), "job 1 is undone")
	db.wantSame(placesTags, seedTags)

	db.exec("REVOKE ALL ON places FROM rival")
	rival.want(visibleHistory, "{f,f,f,f}")
}

func TestRowSecurityHolds(t *testing.T) {
	db := newDatabase(t, 30)
	tenant, neighbour := db.as("tenant"), db.as("neighbour")
	db.exec(`GRANT SELECT, UPDATE ON places TO tenant, neighbour; ALTER TABLE places ENABLE ROW LEVEL SECURITY;
		CREATE POLICY sees ON places FOR SELECT TO tenant USING (n <= 20);
		CREATE POLICY writes ON places FOR UPDATE TO tenant USING (n <> 1) WITH CHECK (n <> 2)`)
	wantText(t, tenant.backfill(adding(t, "New")...), "20 rows read", "2 rejected")
	db.wantSame(placesTags, withNew+" WHERE n BETWEEN 3 AND 20 UNION ALL "+seedTags+" WHERE n NOT BETWEEN 3 AND 20")
	neighbour.want(visibleHistory, "{f,f,f,f}")
	tenant.backfill("undo", "places")
	db.wantSame(placesTags, seedTags)
}
