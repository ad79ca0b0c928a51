package differential

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

const (
	password    = "differential"
	createRoles = `
		CREATE ROLE reader LOGIN PASSWORD '` + password + `';
		CREATE ROLE tenant LOGIN PASSWORD '` + password + `';
		CREATE ROLE curator LOGIN PASSWORD '` + password + `' IN ROLE reader, tenant;`
)

var rolesCreated sync.Once

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A database is one side of the comparison, seen directly by the superuser.
type database struct {
	admin   *pgx.Conn
	fixture string
}

func newDatabase(t *testing.T, config *pgx.ConnConfig) database {
	t.Helper()
	d := database{admin: pgtest.Connect(t, config), fixture: readFile(t, "testdata/fixture.sql")}
	rolesCreated.Do(func() { pgtest.Exec(t, d.admin, createRoles) })
	check(t, demo.Load(t.Context(), d.admin))
	pgtest.Exec(t, d.admin, readFile(t, "testdata/setup.sql"))
	check(t, d.reset(t.Context()))
	return d
}

func (d database) reset(ctx context.Context) error {
	_, err := d.admin.Exec(ctx, d.fixture)
	return err
}

// takeContents returns what a script left in the tables, and resets them.
func (d database) takeContents(ctx context.Context) ([]string, error) {
	var contents []string
	err := d.admin.QueryRow(ctx, "SELECT ARRAY(SELECT seed.contents())").Scan(&contents)
	return contents, errors.Join(err, d.reset(ctx))
}

// An arena is two databases with the same contents: one with the real functions, behind the
// proxy, and a plain one with the oracle's.
type arena struct {
	stack          proxytest.Stack
	plainConfig    *pgx.ConnConfig
	proxied, plain database
	oracle         oracle
	lacks          map[string]bool // the features that cases need
}

func newArena(t *testing.T) *arena {
	t.Helper()
	a := &arena{stack: proxytest.New(t), plainConfig: pgtest.NewDatabase(t)}
	starter := proxytest.Starter(t)
	a.oracle = oracle{conn: pgtest.Connect(t, a.plainConfig), tags: starter.Tags(), scorer: proxytest.NewScorer(t, starter)}
	pgtest.Exec(t, a.oracle.conn, readFile(t, "testdata/oracle.sql"))
	a.proxied, a.plain = newDatabase(t, a.stack.Direct), newDatabase(t, a.plainConfig)
	check(t, a.plain.admin.QueryRow(t.Context(), `SELECT json_build_object(
		'Postgres 15', current_setting('server_version_num')::integer < 150000,
		'ICU', NOT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i'))`).Scan(&a.lacks))
	return a
}

// compare runs cases under a condition, on one connection to each side.
func (a *arena) compare(t *testing.T, under condition, cases []testCase) {
	t.Helper()
	through := a.stack.Proxied
	if under.route != nil {
		through = under.route(t, a)
	}
	var proxied, plain *client
	connect := func() {
		proxied, plain = dial(t, under.login(through), under.protocol), dial(t, under.login(a.plainConfig), under.protocol)
	}
	connect()
	for _, c := range cases {
		if !t.Run(c.name, func(t *testing.T) { a.compareCase(t, under, c, proxied, plain) }) {
			// The sessions may be in any state.
			proxied.Conn.Close()
			plain.Conn.Close()
			connect()
		}
	}
}

func (a *arena) compareCase(t *testing.T, under condition, c testCase, proxied, plain *client) {
	t.Helper()
	ctx := t.Context()
	undo := func() error { return nil }
	if under.writes {
		undo = func() error { return a.plain.reset(ctx) }
	}
	want, plainErr := a.oracle.run(ctx, plain, c.statements, undo)
	got, proxiedErr := proxied.run(c.statements)
	if err := errors.Join(plainErr, proxiedErr); err != nil {
		t.Fatalf("%s%v", c, err)
	}

	// A mistyped case would fail alike on both sides, and so prove nothing.
	if a.lacks[c.needs] {
		t.Logf("the server lacks %s, so the case raises %v", c.needs, want.errors)
	} else if !slices.Equal(want.errors, c.errors) {
		t.Errorf("%sshould raise %v on plain Postgres, but raised %v", c, c.errors, want.errors)
	}
	if diff := difference(got.lines, want.lines); diff != "" {
		t.Errorf("%smessages differ %s", c, diff)
	}
	if under.writes {
		got, proxiedErr := a.proxied.takeContents(ctx)
		want, plainErr := a.plain.takeContents(ctx)
		check(t, errors.Join(proxiedErr, plainErr))
		if diff := difference(got, want); diff != "" {
			t.Errorf("%stables differ %s", c, diff)
		}
	}
}
