package registry_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A shelf is a database that an ordinary role has migrated, with the models a and b.
type shelf struct {
	t      *testing.T
	config *pgx.ConnConfig
	admin  *pgx.Conn
	*pgx.Conn
}

func newShelf(t *testing.T) *shelf {
	t.Helper()
	s := &shelf{t: t, config: pgtest.NewDatabase(t)}
	s.admin = pgtest.Connect(t, s.config)
	owner := s.newLogin("owner")
	pgtest.Exec(t, s.admin, "ALTER DATABASE "+owner.Database+" OWNER TO "+owner.User+";"+
		"ALTER DEFAULT PRIVILEGES FOR ROLE "+owner.User+" GRANT ALL ON TABLES TO PUBLIC")
	s.check(schema.Up(t.Context(), owner))
	s.Conn = pgtest.Connect(t, owner)
	for _, name := range []string{"a", "b"} {
		s.check(registry.Push(t.Context(), s, name, proxytest.TinyModel(t, name)))
	}
	return s
}

func (s *shelf) newLogin(suffix string) *pgx.ConnConfig {
	login := s.config.Copy()
	login.User, login.Password = login.Database+"_"+suffix, "pw"
	pgtest.Exec(s.t, s.admin, "CREATE ROLE "+login.User+" LOGIN PASSWORD 'pw'")
	return login
}

func (s *shelf) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shelf) refused(err error, cause string) {
	s.t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		s.t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func (s *shelf) try(conn *pgx.Conn, statement string, arguments ...any) error {
	_, err := conn.Exec(s.t.Context(), statement, arguments...)
	return err
}

func (s *shelf) expect(query, want string) {
	s.t.Helper()
	var got string
	s.check(s.QueryRow(s.t.Context(), query).Scan(&got))
	if got != want {
		s.t.Errorf("%s = %q, want %q", query, got, want)
	}
}

func (s *shelf) expectActive(want string) {
	s.t.Helper()
	name, _, err := registry.Resolve(s.t.Context(), s, " ")
	if err != nil || name != want {
		s.t.Errorf("the active model is %q (%v), want %q", name, err, want)
	}
}

func TestModelsAreListedWithTheirTags(t *testing.T) {
	s := newShelf(t)
	entries, err := registry.List(t.Context(), s)
	s.check(err)
	starter := proxytest.Starter(t)
	if len(entries) != 3 || entries[0].Name != registry.Starter || !entries[0].Active || *entries[0].Tags != len(starter.Tags()) ||
		entries[1].Name != "a" || entries[1].Active || *entries[1].Bytes != len(proxytest.TinyModel(t, "a")) {
		t.Errorf("List = %+v", entries)
	}
	for _, name := range []string{registry.Starter, "b"} {
		_, m, err := registry.Resolve(t.Context(), s, name)
		s.check(err)
		var tags []string
		s.check(s.QueryRow(t.Context(), "SELECT array_agg(tag) FROM pgtags.tags WHERE model = $1", name).Scan(&tags))
		if !slices.Equal(tags, m.Tags()) {
			t.Errorf("pgtags.tags has %q for %s, want %q", tags, name, m.Tags())
		}
	}
	_, _, err = registry.Resolve(t.Context(), s, "c")
	s.refused(err, `model "c" does not exist`)
	_, err = registry.List(t.Context(), pgtest.Connect(t, pgtest.NewDatabase(t)))
	s.refused(err, "migrate up")
}

func TestRollbackUndoesActivationsInTurn(t *testing.T) {
	s := newShelf(t)
	s.expectActive(registry.Starter)
	for _, name := range []string{"a", "b", "b", registry.Starter} {
		s.check(registry.Activate(t.Context(), s, name))
		s.expectActive(name)
	}
	for _, want := range []string{"b", "a", registry.Starter} {
		if name, err := registry.Rollback(t.Context(), s); err != nil || name != want {
			t.Errorf("Rollback = %q, %v; want %q", name, err, want)
		}
		s.expectActive(want)
	}
	_, err := registry.Rollback(t.Context(), s)
	s.refused(err, "no activation to roll back")
	s.expect("SELECT string_agg(left(action, 1) || ':' || model, ' ' ORDER BY id) FROM pgtags.activations", "a:a a:b a:starter r:b r:a r:starter")
}

func TestModelsNeverChange(t *testing.T) {
	s := newShelf(t)
	a, b := proxytest.TinyModel(t, "a"), proxytest.TinyModel(t, "b")
	s.check(registry.Push(t.Context(), s, "a", a))
	s.refused(registry.Push(t.Context(), s, "a", b), "already exists")
	s.refused(registry.Push(t.Context(), s, registry.Starter, b), "already exists")
	for _, name := range []string{"", " c", "c\n", "c/d", "c.pgtags", strings.Repeat("c", 64)} {
		s.refused(registry.Push(t.Context(), s, name, b), "cannot be the name")
	}
	s.check(registry.Push(t.Context(), s, `模型 "1"; --`, b))
	s.refused(s.try(s.Conn, "UPDATE pgtags.stored_models SET name = 'c' WHERE name = 'a'"), "cannot be changed")
	s.refused(s.try(s.Conn, "DELETE FROM pgtags.models"), "cannot delete")
}

func TestDamagedFileNeverBecomesActive(t *testing.T) {
	s := newShelf(t)
	file := proxytest.TinyModel(t, "a")
	described, err := registry.Describe(file)
	s.check(err)
	s.refused(registry.Push(t.Context(), s, "c", file[:len(file)-1]), "damaged")
	s.refused(registry.Push(t.Context(), s, "c", []byte("name,tags\n")), "not a pgtags model")
	const store = "SELECT pgtags.store_model('c', $1, $2::text::jsonb || $3::text::jsonb)"
	s.refused(s.try(s.Conn, store, file[:len(file)-1], string(described), "{}"), "damaged")
	s.refused(s.try(s.Conn, store, file, string(described), `{"tags": 1}`), "description is unreadable")
	s.refused(s.try(s.Conn, store, file, string(described), `{"architecture": "base"}`), "does not match the description")
	s.refused(s.try(s.Conn, store, file, string(described), `{"examples": "many"}`), "invalid input")

	storeAsDescribed := func(junk []byte) error {
		return s.try(s.Conn, store, junk, string(described), fmt.Sprintf(`{"checksum": "%x"}`, sha256.Sum256(junk)))
	}
	s.refused(storeAsDescribed([]byte("PGTAGS and no more than that")), "does not begin as a model")
	s.refused(storeAsDescribed(proxytest.Altered(t, file, "\r\n\x01", "\r\n\x02")), "format version")
	s.refused(storeAsDescribed(proxytest.Altered(t, file, `"arrays":`, `"arrays";`)), "unreadable")
	s.refused(storeAsDescribed(proxytest.Altered(t, file, `"arrays":`, `"arrows":`)), "do not fill")
	s.refused(storeAsDescribed(file[:len(file)-1]), "damaged")
	var hasCRC bool
	s.check(s.QueryRow(t.Context(), "SELECT to_regproc('crc32c') IS NOT NULL").Scan(&hasCRC))
	if last := len(file) - 1; hasCRC {
		s.refused(storeAsDescribed(append(file[:last:last], ^file[last])), "CRC")
	}
	s.check(registry.Push(t.Context(), s, "odd letters", proxytest.TinyModel(t, `é\303 "<\`)))

	// As if the disk had changed a byte.
	pgtest.Exec(t, s.admin, `ALTER TABLE pgtags.stored_models DROP CONSTRAINT file_matches_checksum, DISABLE TRIGGER immutable;
		UPDATE pgtags.stored_models SET file = set_byte(file, 99, 0) WHERE name = 'a'`)
	s.refused(registry.Activate(t.Context(), s, "a"), "damaged")
	s.refused(s.try(s.Conn, "SELECT pgtags.activate('a')"), "damaged")
	_, err = registry.Pull(t.Context(), pgtest.Connect(t, s.newLogin("guest")), "a")
	s.refused(err, "damaged")
	s.expectActive(registry.Starter)
}

func TestOnlyAnUnusedModelIsDeleted(t *testing.T) {
	s := newShelf(t)
	stale := pgtest.Connect(t, s.config)
	pgtest.Exec(t, stale, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	s.check(errors.Join(registry.Activate(t.Context(), s, "a"), registry.Activate(t.Context(), s, "b")))
	s.refused(registry.Delete(t.Context(), stale, "b"), "could not serialize")
	s.refused(registry.Delete(t.Context(), s, "b"), "is active")
	s.refused(registry.Delete(t.Context(), s, registry.Starter), "built in")
	s.check(registry.Delete(t.Context(), s, "a"))
	s.refused(registry.Delete(t.Context(), s, "a"), "does not exist")

	s.check(registry.Push(t.Context(), s, "a", proxytest.TinyModel(t, "b")))
	_, err := registry.Rollback(t.Context(), s)
	s.refused(err, "has been deleted")
}

func TestEachChangeNeedsItsGrant(t *testing.T) {
	s := newShelf(t)
	login := s.newLogin("guest")
	guest := pgtest.Connect(t, login)
	for _, statement := range []string{
		"SELECT pgtags.rollback()", "SELECT pgtags.activate('a', NULL)", "SELECT pgtags.switch_to('a', 'activate', 0, 'x')",
		"UPDATE pgtags.active SET model = 'a'", "DELETE FROM pgtags.activations", "TABLE pgtags.stored_models",
	} {
		s.refused(s.try(guest, statement), "permission denied")
	}
	s.refused(s.try(guest, "SELECT pgtags.activate('a', $1)", s.Config().User), "is_the_current_user")
	for privilege, change := range map[string]func() error{
		"INSERT": func() error { return registry.Push(t.Context(), guest, "c", proxytest.TinyModel(t, "a")) },
		"UPDATE": func() error { return registry.Activate(t.Context(), guest, "a") },
		"DELETE": func() error { return registry.Delete(t.Context(), guest, "b") },
	} {
		grant := "GRANT " + privilege + " ON pgtags.models TO " + login.User
		s.refused(change(), grant)
		pgtest.Exec(t, s.Conn, grant)
		s.check(change())
	}
	s.expect("SELECT activated_by FROM pgtags.activations", login.User)

	pgtest.Exec(t, s.Conn, "REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC")
	_, _, err := registry.Resolve(t.Context(), guest, "a")
	s.refused(err, "permission denied")
	s.refused(s.try(guest, "SELECT pgtags.model_file('a', (SELECT NULL::pgtags.permit WHERE false))"), "permission denied")
}

func TestDownKeepsModelsAndHistoryUnlessForced(t *testing.T) {
	s := newShelf(t)
	s.check(registry.Activate(t.Context(), s, "a"))
	s.refused(schema.Down(t.Context(), s.config), "stored models")
	s.expectActive("a")
	pgtest.Exec(t, s.Conn, "SELECT pgtags.rollback(), pgtags.delete_model('a'), pgtags.delete_model('b')")
	if err := schema.Down(t.Context(), s.config); !errors.Is(err, migrations.ErrHoldsData) {
		t.Errorf("Down = %v, want the history kept", err)
	}
	s.check(schema.ForceDown(t.Context(), s.config))
	s.expect("SELECT (to_regnamespace('pgtags') IS NULL)::text", "true")
}

func TestUpListsTheStarterOfThisRelease(t *testing.T) {
	s := newShelf(t)
	pgtest.Exec(t, s.Conn, `UPDATE pgtags.stored_models SET description = description || '{"tags": ["Old"]}' WHERE name = 'starter'`)
	s.check(schema.Up(t.Context(), s.config))
	s.expect("SELECT count(*)::text FROM pgtags.tags WHERE tag = 'Old'", "0")
}
