package backfill_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
)

// pauseAt starts a job whose read stops at one row, and returns once it has. The result lets
// the job go on, and waits for it.
func (db database) pauseAt(row int, run func(filter string)) (resume func()) {
	db.Helper()
	db.exec(fmt.Sprintf(`SELECT pg_advisory_lock(1);
		CREATE FUNCTION pause(n int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
			WHILE n = %d AND current_query() LIKE '%%AS pgtags_name%%' AND NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.005); END LOOP;
			RETURN true;
		END $$`, row))
	var job sync.WaitGroup
	job.Go(func() { run("--where=pause(n)") })
	db.await("EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database())")
	return func() {
		db.exec("SELECT pg_advisory_unlock(1)")
		job.Wait()
	}
}

func TestEditsBetweenReadAndWriteAreKept(t *testing.T) {
	db := newDatabase(t, 0)
	db.exec("INSERT INTO places (n, name) SELECT n, 'City Pharmacy' FROM generate_series(1, 9) n")
	resume := db.pauseAt(9, func(filter string) { db.backfill("places", filter) })
	db.exec(`UPDATE places SET tags = '{Mine}' WHERE n = 1; UPDATE places SET name = 'Hotel Adler' WHERE n = 2;
		UPDATE places SET tags = '{Pharmacy}' WHERE n = 3; DELETE FROM places WHERE n > 4`)
	resume()
	db.want("SELECT string_agg(tags::text, ' ' ORDER BY n) FROM places", "{Mine,Pharmacy} {Hotel} {Pharmacy} {Pharmacy}")
	db.backfill("undo", "places")
	db.want("SELECT string_agg(coalesce(tags::text, 'NULL'), ' ' ORDER BY n) FROM places", "{Mine} NULL {Pharmacy} NULL")
}

func TestRowsInsertedIntoAQueuedChunkAreTagged(t *testing.T) {
	db := newDatabase(t, 200)
	db.exec("DELETE FROM places WHERE n % 20 <> 0")
	resume := db.pauseAt(20, func(filter string) { db.backfill(adding(t, "New", filter, "--chunk-rows=3", "--workers=1")...) })
	db.exec("INSERT INTO places SELECT * FROM seed WHERE n > 60 ON CONFLICT DO NOTHING")
	resume()
	db.wantSame(placesTags, withNew+" WHERE n % 20 = 0 OR n > 60")
}

func TestUndoStopsARunningJob(t *testing.T) {
	db := newDatabase(t, 200)
	resume := db.pauseAt(100, func(filter string) {
		db.wantRefusal("stopped by another command", adding(t, "New", filter, "--chunk-rows=10")...)
	})
	var undo sync.WaitGroup
	undo.Go(func() { db.backfill("undo", "places") })
	db.await("state = 'abandoned' FROM pgtags.backfill_jobs")
	resume()
	undo.Wait()
	db.wantSame(placesTags, seedTags)
}

func TestAnotherTableUnderTheSameNameIsLeftAlone(t *testing.T) {
	db := newDatabase(t, 10)
	editor := db.another()
	editor.exec("BEGIN; SELECT FROM places WHERE n = 1 FOR UPDATE")
	var job sync.WaitGroup
	job.Go(func() { db.wantRefusal("renamed or dropped", adding(t, "New")...) })
	db.await("rows_changed > 0 FROM pgtags.backfill_jobs")
	editor.exec("ALTER TABLE places RENAME TO old; CREATE TABLE places (LIKE old INCLUDING ALL); INSERT INTO places TABLE seed; COMMIT")
	job.Wait()
	db.wantSame(placesTags, seedTags)
}

func TestLockedRowsWaitTheirTurn(t *testing.T) {
	db := newDatabase(t, 100)
	editor := db.another()
	// A foreign key's lock is no obstacle.
	editor.exec("BEGIN; UPDATE places SET tags = '{Mine}' WHERE n = 1; SELECT FROM places WHERE n = 2 FOR KEY SHARE")
	arguments := adding(t, "New", "--wait=1s")
	db.wantRefusal("stayed locked", arguments...)
	db.wantSame(placesTags, withNew+" WHERE n > 1 UNION ALL "+seedTags+" WHERE n = 1")
	editor.exec("COMMIT; UPDATE seed SET tags = '{Mine}' WHERE n = 1")
	db.backfill(arguments...)
	db.wantSame(placesTags, withNew)

	editor.exec("BEGIN; SELECT FROM places WHERE n = 3 FOR SHARE")
	db.wantRefusal("stayed locked", "undo", "places", "--wait=1s")
	db.wantSame(placesTags, withNew+" WHERE n = 3 UNION ALL "+seedTags+" WHERE n <> 3")
	db.wantRefusal("half undone", arguments...)
	editor.exec("COMMIT; BEGIN; LOCK places IN SHARE MODE")
	db.wantRefusal("stayed locked", "undo", "places", "--wait=1s")
	editor.exec("COMMIT")
	db.backfill("undo", "places")
	db.wantSame(placesTags, seedTags)
}

// An editor locks rows in random order, and would be the one that a deadlock ends.
func TestSharedJobsBesideABusyEditor(t *testing.T) {
	const rows = 1500
	db := newDatabase(t, rows)
	editor := db.another()
	editor.exec("SET deadlock_timeout = '5ms'")
	random := rand.New(rand.NewPCG(7, 7))
	whileEditing := func(arguments ...string) {
		var processes sync.WaitGroup
		for range 3 {
			processes.Go(func() {
				// The last undo may start after the others have ended.
				if output, code := db.try(arguments...); code != 0 {
					wantText(t, output, "no job to undo")
				}
			})
		}
		finished := make(chan struct{})
		go func() { processes.Wait(); close(finished) }()
		for edit := 0; ; edit++ {
			select {
			case <-finished:
				return
			default:
			}
			editor.exec("BEGIN")
			for range 10 {
				editor.exec(fmt.Sprintf("UPDATE places SET tags = tags || '{e%d}' WHERE n = %d; UPDATE seed SET tags = tags || '{e%[1]d}' WHERE n = %[2]d",
					edit, 1+random.IntN(rows)))
			}
			editor.exec("COMMIT")
		}
	}
	db.exec("ALTER TABLE seed ADD PRIMARY KEY (n)")
	whileEditing(adding(t, "New", "--chunk-rows=100")...)
	db.want("SELECT count(*) FROM places WHERE trim(name) <> '' AND cardinality(array_positions(tags, 'New')) IS DISTINCT FROM 1", "0")
	db.want("SELECT count(*) = count(DISTINCT key) FROM pgtags.backfill_tags", "true")
	whileEditing("undo", "places")
	db.wantSame(placesTags, seedTags)
}
