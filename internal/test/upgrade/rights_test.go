package upgrade

import (
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
)

const (
	// defaultsByName are Supabase's, and the same for all other schemas.
	defaultsByName = `
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON FUNCTIONS TO anon, authenticated;
		ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO anon, authenticated;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO anon;`
	revoke = "REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC;"
)

// calls has one call of each function that answers from a model.
var calls = map[string]string{
	"complete_tags":        "('Bank', NULL, 1, 1)",
	"tag_scores":           "('Bank', NULL, 1, 1)",
	"best_tag":             "('Bank', NULL, 1, 1)",
	"complete_tags_at":     "(NULL, 'Bank')",
	"tag_scores_at":        "(NULL, 'Bank')",
	"best_tag_at":          "(NULL, 'Bank')",
	"best_tag_in":          "(NULL, 'Bank', NULL, 1, 1)",
	"group_score":          "(NULL, 'Bank', NULL, 1, 1)",
	"tag_conflicts":        "('Bank', NULL, 1, 1)",
	"explain_tags":         "('Bank', NULL, 1, 1)",
	"explain_completion":   "('Bank', NULL, 1, 1)",
	"pgtags.similar_tags":  "(NULL)",
	"pgtags.translate_tag": "(NULL, NULL, NULL)",
	"pgtags.parse_hours":   "('24/7')",
}

var rolesExist sync.Once

func needRoles(t *testing.T) {
	t.Parallel()
	rolesExist.Do(func() {
		admin := pgtest.Connect(t, pgtest.Config(t, pgtest.Shared(t), "postgres"))
		pgtest.Exec(t, admin, "CREATE ROLE anon; CREATE ROLE authenticated; CREATE ROLE app LOGIN PASSWORD 'pw'; CREATE ROLE worker IN ROLE app")
	})
}

func newSite(t *testing.T, beforeInstall string) site {
	s := site{T: t, direct: pgtest.NewDatabase(t)}
	pgtest.Exec(t, pgtest.Connect(t, s.direct), beforeInstall)
	s.pgtags("migrate", "up")
	s.proxied = pgtest.Connect(t, proxytest.Start(t, proxy.Config{Upstream: s.direct}))
	return s
}

func (s site) may(role, call string) bool {
	s.Helper()
	pgtest.Exec(s, s.proxied, "SET ROLE "+role)
	_, err := s.proxied.Exec(s.Context(), "SELECT "+call)
	pgtest.Exec(s, s.proxied, "RESET ROLE")
	if failure, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || failure.Code != pgerrcode.InsufficientPrivilege) {
		s.Fatalf("%s: %v", call, err)
	}
	return err == nil
}

func (s site) expectBarred(roles ...string) {
	s.Helper()
	for _, role := range roles {
		for function, arguments := range calls {
			if s.may(role, function+arguments) {
				s.Errorf("%s may call %s", role, function)
			}
		}
		if s.may(role, "pgtags.model_file('starter')") {
			s.Errorf("%s may read a model's file", role)
		}
	}
}

func (s site) expectMay(role string, functions ...string) {
	s.Helper()
	for _, function := range functions {
		if !s.may(role, function+calls[function]) {
			s.Errorf("%s may not call %s", role, function)
		}
	}
}

func TestRevokeBarsTheRolesOfDefaultPrivileges(t *testing.T) {
	needRoles(t)
	const onPurpose = "GRANT EXECUTE ON FUNCTION best_tag TO app;"
	test := func(s site) {
		s.expectMay("anon", "complete_tags", "best_tag_in")
		pgtest.Exec(s, s.proxied, revoke)
		s.expectBarred("anon", "authenticated")
		s.expectMay("app", "best_tag")
	}
	// The dump revokes explain_tags, which is the next test's case.
	eachReleaseWith(t, defaultsByName, onPurpose+"GRANT EXECUTE ON FUNCTION explain_tags TO PUBLIC", test)

	s := newSite(t, defaultsByName+"ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon; ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO anon")
	pgtest.Exec(t, s.proxied, onPurpose)
	test(s)
	s.same("SELECT has_schema_privilege('anon', 'pgtags', 'CREATE'), has_table_privilege('anon', 'pgtags.models', 'INSERT')", "SELECT false, false")

	// A later upgrade leaves a grant alone, though the default privileges name its role.
	pgtest.Exec(t, s.proxied, "GRANT EXECUTE ON FUNCTION group_score TO authenticated; DROP FUNCTION pgtags.functions_checksum")
	s.pgtags("migrate", "up")
	s.expectMay("authenticated", "group_score")
	s.expectBarred("anon")
}

func TestUpgradeNeitherOpensNorShutsWhatWasRevoked(t *testing.T) {
	needRoles(t)
	const byName = "REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM anon; GRANT EXECUTE ON FUNCTION best_tag TO app"
	eachReleaseWith(t, defaultsByName, revoke+byName, func(s site) {
		s.expectBarred("anon")
		s.expectMay("authenticated", "complete_tags", "best_tag_in")
		if !strings.Contains(s.upgradeSaid, "authenticated") || strings.Contains(s.upgradeSaid, "anon") {
			s.Errorf("the upgrade does not name just the role that default privileges let in:\n%s", s.upgradeSaid)
		}
		pgtest.Exec(s, s.proxied, "CALL pgtags.revoke_default_grants()")
		s.expectBarred("authenticated")
		s.expectMay("app", "best_tag")
	})
}

func TestDefaultPrivilegesInPlaceOfPublicStay(t *testing.T) {
	needRoles(t)
	s := newSite(t, "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC; ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO app")
	s.expectMay("app", "complete_tags", "best_tag_in", "pgtags.parse_hours")
	s.expectBarred("anon")
}

func TestAnyOneGrantIsEnoughForItsFunction(t *testing.T) {
	needRoles(t)
	s := newSite(t, "")
	for function := range strings.FieldsSeq(s.value("SELECT string_agg(proname, ' ') FROM pg_proc WHERE pronamespace = 'public'::regnamespace")) {
		if calls[function] == "" {
			t.Errorf("the test has no call of %s", function)
		}
	}
	pgtest.Exec(t, s.proxied, "REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC")
	for function := range calls {
		// A function for PostGIS needs the one that it calls as well.
		needed := function + ", " + strings.TrimSuffix(function, "_at")
		pgtest.Exec(t, s.proxied, "GRANT EXECUTE ON FUNCTION "+needed+" TO app")
		s.expectMay("app", function)
		s.expectMay("worker", function)
		pgtest.Exec(t, s.proxied, "REVOKE EXECUTE ON FUNCTION "+needed+" FROM app")
	}
	s.expectBarred("app")
}

func TestReleasedModelsServeARoleThatMayOnlyPredict(t *testing.T) {
	needRoles(t)
	eachRelease(t, func(s site) {
		pgtest.Exec(s, s.proxied, "GRANT ALL ON unfinished TO app; UPDATE pgtags.backfills SET role = 'app' WHERE target = 'unfinished'::regclass")
		app := s
		var err error
		if app.direct, err = pgx.ParseConfig(s.direct.ConnString() + "&user=app&password=pw"); err != nil {
			s.Fatal(err)
		}
		app.pgtags("backfill", "unfinished")
		s.same("TABLE unfinished", "TABLE finished")

		for name := range strings.FieldsSeq(s.value("SELECT string_agg(DISTINCT model, ' ') FROM released_answers WHERE model <> 'brknna'")) {
			file := filepath.Join(s.TempDir(), "model.pgtags")
			app.pgtags("models", "pull", name, file)
			m, err := model.Load(file)
			if err != nil {
				s.Fatal(err)
			}
			if command := m.Info().Command; command != "" {
				s.Errorf("%s has the command %q", name, command)
			}
			s.pgtags("models", "push", "copy", file)
			s.same("SELECT id, scores FROM answers WHERE model = 'copy'", "SELECT id, scores FROM released_answers WHERE model = '"+name+"'")
			s.pgtags("models", "delete", "copy")
		}
	})
}
