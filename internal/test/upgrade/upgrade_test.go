package upgrade

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// refresh is the one statement of a dump that needs a proxy.
var refresh = regexp.MustCompile(`(?m)^REFRESH MATERIALIZED VIEW .*$`)

// A site is a release's database, upgraded, and behind today's proxy.
type site struct {
	*testing.T
	direct  *pgx.ConnConfig
	proxied *pgx.Conn
	// upgradeSaid is the output of "migrate up".
	upgradeSaid string
}

func eachRelease(t *testing.T, test func(site)) { eachReleaseWith(t, "", "", test) }

// eachReleaseWith runs a DBA's statements before the release is installed, and before it is upgraded.
func eachReleaseWith(t *testing.T, beforeInstall, beforeUpgrade string, test func(site)) {
	dumps, err := filepath.Glob("testdata/*/dump.sql.gz")
	if err != nil || len(dumps) == 0 {
		t.Fatalf("no dumps: %v", err)
	}
	for _, dump := range dumps {
		t.Run(filepath.Base(filepath.Dir(dump)), func(t *testing.T) {
			s := site{T: t, direct: pgtest.NewDatabase(t)}
			s.proxied = pgtest.Connect(t, s.direct)
			pgtest.Exec(t, s.proxied, beforeInstall)
			s.run(refresh.ReplaceAll(s.unpack(dump), nil), "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1")
			pgtest.Exec(t, s.proxied, beforeUpgrade)
			const identities = `SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM (
				SELECT oid FROM pg_class WHERE relnamespace = 'public'::regnamespace UNION ALL SELECT oid FROM pg_trigger WHERE NOT tgisinternal AND tgname = 'fill_tags'
				UNION ALL SELECT oid FROM pg_proc WHERE proname IN ('complete_tags', 'tag_scores', 'best_tag', 'explain_tags', 'parse_hours')) AS objects`
			before := s.value(identities)
			s.upgradeSaid = s.pgtags("migrate", "up")
			if s.value(identities) != before {
				t.Error("the upgrade dropped one of the user's objects, or a function that they hold")
			}
			s.proxied = pgtest.Connect(t, proxytest.Start(t, proxy.Config{Upstream: s.direct}))
			test(s)
		})
	}
}

func TestStoredModelsAndUsersObjectsGiveTheReleasedAnswers(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(s site) {
		pgtest.Exec(s, s.proxied, "REFRESH MATERIALIZED VIEW nightly; TRUNCATE arrivals; INSERT INTO arrivals TABLE samples")
		for _, relation := range []string{"answers", "insights", "translated", "history", "nightly", "arrivals"} {
			s.same("TABLE "+relation, "TABLE released_"+relation)
		}
		s.same("SELECT id, complete_tags(name, hours, lat, lon, culture) FROM samples", "TABLE released_nightly")
		s.same("SELECT pgtags.rollback()", "SELECT 'brknna'")
		s.same("SELECT has_function_privilege('public', 'explain_tags'::regproc, 'execute')", "SELECT false")
	})
}

func TestModelFilesGiveTheReleasedAnswers(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(s site) {
		for name := range strings.FieldsSeq(s.value("SELECT string_agg(DISTINCT model, ' ') FROM released_answers")) {
			file := filepath.Join(s.TempDir(), "model.pgtags")
			s.pgtags("models", "pull", name, file)
			s.pgtags("models", "push", "copy", file)
			s.same("SELECT id, scores FROM answers WHERE model = 'copy'", "SELECT id, scores FROM released_answers WHERE model = '"+name+"'")
			s.pgtags("models", "delete", "copy")
		}
	})
}

func TestBackfillsResumeAndUndo(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(s site) {
		s.pgtags("backfill", "unfinished")
		s.same("TABLE unfinished", "TABLE finished")
		// The starter model may be another than the job began with.
		s.pgtags("backfill", "unfinished_starter")
		s.same("SELECT count(*) FROM unfinished_starter WHERE tags IS NULL", "SELECT 0")
		s.same("SELECT DISTINCT state FROM pgtags.backfill_jobs", "SELECT 'done'")
		for _, table := range []string{"finished", "unfinished", "unfinished_starter"} {
			s.same("SELECT * FROM pgtags.without_guesses(NULL::"+table+")", "TABLE before_backfill")
			s.pgtags("backfill", "undo", table)
			s.same("TABLE "+table, "TABLE before_backfill")
		}
	})
}

func TestUpgradedSchemaIsLikeANewOne(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(s site) {
		fresh := site{T: s.T, direct: pgtest.NewDatabase(s)}
		if err := schema.Up(s.Context(), fresh.direct); err != nil {
			s.Fatal(err)
		}
		upgraded, want := s.definitions(), fresh.definitions()
		for _, line := range slices.Concat(upgraded, want) {
			if inUpgraded := slices.Contains(upgraded, line); inUpgraded != slices.Contains(want, line) {
				s.Errorf("in the upgraded schema: %t, but in a new one: %t:\n%s", inUpgraded, !inUpgraded, line)
			}
		}
	})
}

func (s site) definitions() []string {
	dump := s.run(nil, "pg_dump", "--schema-only", "--schema=pgtags")
	return slices.DeleteFunc(strings.Split(string(dump), "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
}

// same fails unless two queries give the same rows, and at least one.
func (s site) same(query, want string) {
	s.Helper()
	gotRows, wantRows := s.rows(query), s.rows(want)
	if len(gotRows) != len(wantRows) || len(wantRows) == 0 {
		s.Errorf("%s gives %d rows, and %s gives %d", query, len(gotRows), want, len(wantRows))
		return
	}
	for i := range wantRows {
		if gotRows[i] != wantRows[i] {
			s.Errorf("%s gives\n%s\nand %s gives\n%s", query, gotRows[i], want, wantRows[i])
			return
		}
	}
}

func (s site) rows(query string) (rows []string) {
	s.Helper()
	result := s.proxied.PgConn().ExecParams(s.Context(), query, nil, nil, nil, nil).Read()
	if result.Err != nil {
		s.Fatalf("%s: %v", query, result.Err)
	}
	for _, values := range result.Rows {
		rows = append(rows, string(bytes.Join(values, []byte("|"))))
	}
	slices.Sort(rows)
	return rows
}

func (s site) value(query string) string {
	s.Helper()
	return s.rows(query)[0]
}

func (s site) pgtags(arguments ...string) string {
	s.Helper()
	var output bytes.Buffer
	streams := cli.Streams{In: strings.NewReader(""), Out: &output, Err: &output}
	if code := cli.Run(s.Context(), append(arguments, "--upstream", s.direct.ConnString()), streams); code != 0 {
		s.Fatalf("pgtags %s: exit %d\n%s", strings.Join(arguments, " "), code, &output)
	}
	return output.String()
}

// run runs one of the server's own programs on the database.
func (s site) run(input []byte, program string, arguments ...string) []byte {
	s.Helper()
	command := exec.Command(pgtest.Shared(s).Program(program), append(arguments, "--dbname", s.direct.ConnString())...)
	command.Stdin, command.Stderr = bytes.NewReader(input), s.Output()
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s: %v", program, err)
	}
	return output
}

func (s site) unpack(path string) []byte {
	s.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		s.Fatal(err)
	}
	dump, err := io.ReadAll(reader)
	if err != nil {
		s.Fatal(err)
	}
	return dump
}
