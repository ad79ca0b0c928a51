package backfill_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

// actAsCommand turns the test binary into pgtags.
const actAsCommand = "BACKFILL_ACT_AS_PGTAGS"

func TestMain(m *testing.M) {
	if os.Getenv(actAsCommand) != "" {
		os.Exit(cli.Main())
	}
	pgtest.Main(m)
}

// The places are invented. The lists have coprime lengths, so that every mix occurs.
const seedTable = `
	CREATE TABLE seed AS SELECT n,
		(ARRAY['Pizzeria Roma', 'Café Central', 'Boulangerie Paul', 'Hotel Adler', 'さくら歯科', 'Zzyzx', NULL, ' ', 'Sushi Bar Tokyo',
			'City Pharmacy', 'St. Mary''s Church'])[1 + n % 11] AS name,
		(ARRAY['Mo-Fr 09:00-17:00', NULL, '24/7', 'ask the cat', 'Tu-Su 18:00-23:00'])[1 + n % 5] AS hours,
		(ARRAY[52.52, 41.9, NULL, 35.68])[1 + n % 4]::float8 AS lat, (ARRAY[13.4, 12.5, NULL, 139.69])[1 + n % 4]::float8 AS lon,
		(ARRAY[NULL, NULL, 'FR'])[1 + n % 3] AS culture,
		(ARRAY[NULL, '{}', '{Cafe}', '{Pharmacy,hotel,Pharmacy}', '{"My \"own\" tag",NULL,Restaurant}', '[0:1]={Bakery,Bank}', NULL])[1 + n % 7]::text[] AS tags
	FROM generate_series(1, $rows) n;
	CREATE TABLE places AS TABLE seed;
	ALTER TABLE places ADD PRIMARY KEY (n)`

// A database has the tables seed and places, which start out alike.
type database struct {
	*testing.T
	config *pgx.ConnConfig
	conn   *pgx.Conn
	url    string
}

func newDatabase(t *testing.T, rows int) database {
	t.Helper()
	config := pgtest.NewDatabase(t)
	check(t, schema.Up(t.Context(), config))
	db := database{t, config, pgtest.Connect(t, config), config.ConnString()}
	db.exec(strings.Replace(seedTable, "$rows", fmt.Sprint(rows), 1))
	return db
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (db database) in(t *testing.T) database {
	db.T = t
	return db
}

// another gives a second session.
func (db database) another() database {
	db.conn = pgtest.Connect(db.T, db.config)
	return db
}

func (db database) proxied() database {
	db.config = proxytest.Start(db.T, proxy.Config{Upstream: db.config})
	return db.another()
}

// as creates a role, and gives its view of the database.
func (db database) as(role string) database {
	db.Helper()
	db.exec("CREATE ROLE " + role + " LOGIN PASSWORD 'pw'")
	db.config = db.config.Copy()
	db.config.User, db.config.Password = role, "pw"
	db.url = fmt.Sprintf("postgres://%s:pw@%s/%s?sslmode=disable", role, pgtest.Shared(db.T).Addr(), db.config.Database)
	return db.another()
}

func (db database) exec(statement string) {
	db.Helper()
	pgtest.Exec(db.T, db.conn, statement)
}

// text runs a query for one value.
func (db database) text(query string) (value string) {
	db.Helper()
	check(db.T, db.conn.QueryRow(db.Context(), "SELECT coalesce(("+query+")::text, 'NULL')", pgx.QueryExecModeExec).Scan(&value))
	return value
}

func (db database) want(query, want string) {
	db.Helper()
	if got := db.text(query); got != want {
		db.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

// wantSame compares the text of two queries' rows, which shows NULLs, order and array bounds.
func (db database) wantSame(a, b string) {
	db.Helper()
	db.want(fmt.Sprintf(`WITH a AS (SELECT a::text FROM (%s) a), b AS (SELECT b::text FROM (%s) b)
		SELECT array_agg(a) FROM ((TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a) ORDER BY 1 LIMIT 6) d`, a, b), "NULL")
}

func (db database) await(condition string) {
	db.Helper()
	for deadline := time.Now().Add(time.Minute); db.text("SELECT "+condition) != "true"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			db.Fatal("timed out waiting until", condition)
		}
	}
}

func (db database) arguments(arguments []string) []string {
	return append([]string{"backfill", "--upstream", db.url}, arguments...)
}

func (db database) try(arguments ...string) (output string, code int) {
	var text strings.Builder
	code = cli.Run(db.Context(), db.arguments(arguments), cli.Streams{Out: &text, Err: &text})
	return text.String(), code
}

// backfill runs a command that must succeed. It may be called from any goroutine.
func (db database) backfill(arguments ...string) string {
	db.Helper()
	output, code := db.try(arguments...)
	if code != 0 {
		db.Errorf("backfill %q: exit %d: %s", arguments, code, output)
	}
	return output
}

func (db database) wantRefusal(message string, arguments ...string) {
	db.Helper()
	if output, code := db.try(arguments...); code == 0 || !strings.Contains(output, message) {
		db.Errorf("backfill %q: exit %d, want a refusal with %q: %s", arguments, code, message, output)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}

// adding gives the flags by which a job adds one tag to every place that has a name.
func adding(t *testing.T, tag string, arguments ...string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.pgtags")
	check(t, os.WriteFile(path, proxytest.TinyModel(t, tag), 0o600))
	return append([]string{"places", "--model", path, "--threshold=0", "--allow-other-tags"}, arguments...)
}

const (
	seedTags   = "SELECT n, tags FROM seed"
	placesTags = "SELECT n, tags FROM places"
	// withNew is the result of a job that adds the tag New.
	withNew = "SELECT n, CASE WHEN trim(name) <> '' THEN tags || '{New}' ELSE tags END FROM seed"
)
