package backfill_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

const drained = "backlog = 0 FROM pgtags.watches"

// A log is written and read at once.
type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *log) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(text)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// pgtags runs any command on the database.
func (db database) pgtags(ctx context.Context, out io.Writer, arguments ...string) int {
	return cli.Run(ctx, append(arguments, "--upstream", db.url), cli.Streams{Out: out, Err: out})
}

func (db database) mustRun(arguments ...string) string {
	db.Helper()
	var out log
	if code := db.pgtags(db.Context(), &out, arguments...); code != 0 {
		db.Fatalf("%q: exit %d: %s", arguments, code, &out)
	}
	return out.String()
}

func (db database) mustFail(message string, arguments ...string) {
	db.Helper()
	var out log
	if code := db.pgtags(db.Context(), &out, arguments...); code == 0 || !strings.Contains(out.String(), message) {
		db.Errorf("%q: exit %d, want a refusal with %q: %s", arguments, code, message, &out)
	}
}

// watch returns once the command has begun. stop interrupts it, and waits for its end.
func (db database) watch(arguments ...string) (out *log, stop func()) {
	db.Helper()
	ctx, cancel := context.WithCancel(db.Context())
	out, exit := &log{}, make(chan int, 1)
	go func() { exit <- db.pgtags(ctx, out, append([]string{"watch"}, arguments...)...) }()
	stop = sync.OnceFunc(func() {
		if cancel(); <-exit != 0 {
			db.Errorf("watch failed: %s", out)
		}
	})
	db.Cleanup(stop)
	for !strings.Contains(out.String(), "msg=watching") {
		if time.Sleep(5 * time.Millisecond); len(exit) > 0 {
			db.Fatalf("watch ended: %s", out)
		}
	}
	return out, stop
}

func TestWatchTagsWhateverIsWritten(t *testing.T) {
	for name, layout := range map[string]string{"plain": "", "partitioned": inTwoParts} {
		t.Run(name, func(t *testing.T) {
			db := newDatabase(t, 0)
			db.exec(fmt.Sprintf(threeInns, layout))
			_, stop := db.watch(adding(t, "New", "--chunk-rows=40")...)
			db.await(drained)
			db.wantTags("{New} {New} {New}")
			stop()

			app := db.as("writer_" + name)
			db.exec("GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC; REVOKE ALL ON SCHEMA pgtags FROM PUBLIC")
			app.each(phoned + "INSERT INTO places SELECT 1 WHERE false")
			db.want("SELECT backlog FROM pgtags.watches", "0")
			app.each(`INSERT INTO places SELECT generate_series(10, 109); INSERT INTO places VALUES (0, NULL); UPDATE places SET name = 'Inn' WHERE n = 0;
				INSERT INTO places VALUES (5); DELETE FROM places WHERE n = 1; UPDATE places SET n = 1 WHERE n = 5`)
			db.each("SET session_replication_role = replica; INSERT INTO places VALUES (6); RESET session_replication_role")
			if layout != "" {
				app.exec("INSERT INTO high VALUES (7)")
			}
			db.want("SELECT backlog > 100 FROM pgtags.watches", "true")

			db.watch(adding(t, "New", "--chunk-rows=40", "--model", db.text("SELECT model FROM pgtags.watches"))...)
			db.await(drained)
			db.want("SELECT array_agg(n) FROM places WHERE tags IS DISTINCT FROM '{New}'", "NULL")
			db.mustFail("Give the same flags", "watch", "places")
			wantText(t, db.mustRun("watch", "stop", "places"), "job 1 is stopped")
			db.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags_watch%'", "0")
			db.backfill("undo", "places")
			db.want("SELECT count(tags) FROM places", "0")
		})
	}
}

func TestWatchFollowsTheActiveModelAndOutlastsItsConnections(t *testing.T) {
	db := newInns(t)
	for _, tag := range []string{"New", "Other"} {
		check(t, registry.Push(t.Context(), db.conn, strings.ToLower(tag), proxytest.TinyModel(t, tag)))
	}
	check(t, registry.Activate(t.Context(), db.conn, "new"))
	out, _ := db.watch("places", "--threshold=0", "--allow-other-tags", "--http-listen=127.0.0.1:0")
	db.await(drained)
	check(t, registry.Activate(t.Context(), db.conn, "other"))
	db.await("model = 'other' FROM pgtags.watches")
	db.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgtags backfill'")
	db.exec("UPDATE places SET name = 'Bank' WHERE n = 1; INSERT INTO places VALUES (4)")
	db.await(drained)
	db.wantTags("{Other} {New} {New} {Other}")
	db.want("SELECT array_agg(model ORDER BY key) FROM pgtags.proposals", "{other,new,new,other}")

	editor := db.another()
	db.exec("ALTER TABLE places DISABLE TRIGGER USER; INSERT INTO places VALUES (5); ALTER TABLE places ENABLE TRIGGER USER")
	editor.exec("BEGIN; SELECT FROM places WHERE n = 5 FOR UPDATE")
	db.exec("SELECT pgtags.queue_keys(1, '{5}')")
	awaitMetric(t, out, "pgtags_watch_backlog_rows 1")
}

func awaitMetric(t *testing.T, out *log, line string) {
	t.Helper()
	url := "http://" + regexp.MustCompile(`address=(\S+)`).FindStringSubmatch(out.String())[1] + "/metrics"
	for deadline := time.Now().Add(time.Minute); !strings.Contains(get(t, url), "\n"+line+"\n"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%q is not reported: %s", line, get(t, url))
		}
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	return string(body)
}

func TestWatchCanOnlySuggest(t *testing.T) {
	db := newInns(t)
	db.watch(adding(t, "New", "--suggest")...)
	db.await(drained)
	db.each("SELECT pgtags.reject('places', 1, 'New'); UPDATE places SET name = 'Bank'; INSERT INTO places VALUES (4)")
	db.await(drained)
	db.want(statuses, "1:New:rejected 2:New:suggested 3:New:suggested 4:New:suggested")
	db.wantTags("- - - -")
	wantText(t, db.backfill("undo", "places"), "3 suggestions withdrawn")
	db.want("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'pgtags%'", "0")
}

func TestTheQueueStaysBoundedWithoutWorkers(t *testing.T) {
	db := newInns(t)
	arguments := adding(t, "New")
	_, stop := db.watch(arguments...)
	stop()
	db.exec("INSERT INTO places VALUES (4)")
	// This is what the trigger calls, for 70,000 rows at a time.
	db.exec("SELECT pgtags.queue_keys(1, array_fill('1'::text, '{70000}')) FROM generate_series(1, 40)")
	db.want("SELECT sum(size) BETWEEN 1 AND 1e6 AND NOT bool_or(keys[1] = '4') FROM pgtags.backfill_chunks", "true")
	db.exec("DELETE FROM pgtags.backfill_chunks WHERE size = 70000")
	db.watch(arguments...)
	db.await(drained)
	db.wantTags("{New} {New} {New} {New}")
}

func TestABulkInsertOfSerialKeysIsQueuedAsARange(t *testing.T) {
	db := newInns(t)
	arguments := adding(t, "New", "--chunk-rows=4000")
	_, stop := db.watch(arguments...)
	db.await(drained)
	stop()
	db.exec("INSERT INTO places SELECT generate_series(10, 10009); INSERT INTO places SELECT generate_series(20000, 29999) UNION ALL SELECT 99999")
	db.want("SELECT array_agg(concat_ws(' ', size, after, through) ORDER BY id) FROM pgtags.backfill_chunks", `{"10000 9 10009",10001}`)
	db.watch(arguments...)
	db.await(drained)
	db.want("SELECT count(tags) FROM places", "20004")
}

func TestAnUndoneDecisionIsProposedAgain(t *testing.T) {
	db := newInns(t)
	db.backfill(adding(t, "New", "--suggest", "--where=n = 1")...)
	db.exec("SELECT pgtags.reject('places', 1, 'New'), pgtags.reject('places', 2, 'New')")
	db.watch(adding(t, "New")...)
	db.await(drained)
	db.wantTags("{} {} {New}")
	db.exec("SELECT pgtags.undo_decision_where('places', 'true')")
	db.await(drained)
	db.wantTags("{New} {New} {New}")
}

func TestARowThatFailsAnExpressionHoldsUpNoOther(t *testing.T) {
	db := newInns(t)
	db.watch(adding(t, "New", "--column=name=name || 1 / (n % 10)", "--chunk-rows=12")...)
	db.await(drained)
	db.exec("INSERT INTO places SELECT generate_series(4, 25)")
	db.await(drained)
	db.exec("UPDATE places SET n = -n WHERE n = 20; SELECT pgtags.queue_keys(1, NULL)")
	db.await(drained)
	db.want("SELECT array_agg(n ORDER BY n) FROM places WHERE tags IS NULL", "{-20,10}")
	db.want("SELECT array_agg(DISTINCT key::int) FROM pgtags.backfill_rejects WHERE reason = 'division by zero'", "{-20,10,20}")
}

func TestTheBacklogIsReportedWhileRowsCannotBeTagged(t *testing.T) {
	db := newInns(t)
	out, _ := db.watch(adding(t, "New", "--http-listen=127.0.0.1:0")...)
	db.await(drained)
	db.exec("ALTER TABLE places RENAME tags TO gone; INSERT INTO places VALUES (4), (5)")
	awaitMetric(t, out, "pgtags_watch_backlog_rows 2")
	db.exec("ALTER TABLE places RENAME gone TO tags")
	awaitMetric(t, out, "pgtags_watch_backlog_rows 0")
}

func TestALockedRowKeepsItsAgeInTheBacklog(t *testing.T) {
	db := newInns(t)
	arguments := adding(t, "New")
	_, stop := db.watch(arguments...)
	db.await(drained)
	stop()
	db.exec("INSERT INTO places VALUES (4), (5); SELECT pgtags.queue_keys(1, NULL), pgtags.queue_keys(1, NULL); ANALYZE places")
	db.want("SELECT backlog FROM pgtags.watches", "7")
	queued := db.text("SELECT oldest FROM pgtags.watches")
	db.another().exec("BEGIN; SELECT FROM places WHERE n = 5 FOR UPDATE")
	db.watch(arguments...)
	db.await("bool_and(keys IS NOT DISTINCT FROM '{5}') FROM pgtags.backfill_chunks")
	db.want("SELECT oldest FROM pgtags.watches", queued)
}

func TestSerializableBulkWritersDoNotFailEachOther(t *testing.T) {
	db := newInns(t)
	_, stop := db.watch(adding(t, "New")...)
	stop()
	writers := []database{db.another(), db.another()}
	for i, writer := range writers {
		writer.exec(fmt.Sprintf("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO places SELECT %d + 3 * generate_series(10, 66000)", i))
	}
	for _, writer := range writers {
		writer.exec("COMMIT")
	}
}

func TestOnlyTheOwnerCanWatch(t *testing.T) {
	db := newInns(t)
	tagger := db.as("would_be_watcher")
	db.exec("GRANT ALL ON places TO would_be_watcher")
	tagger.mustFail("only the owner of places", "watch", "places")
	db.want("SELECT count(*) FROM pgtags.backfill_jobs", "0")
	db.mustFail("no job that watches", "watch", "stop", "places")
}
