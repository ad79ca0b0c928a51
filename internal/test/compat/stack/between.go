package stack

import (
	"context"
	"fmt"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// Pool runs PgBouncer in transaction mode until the test ends, with a pool of the given size
// for the user of each URL. Role postgres, if it is among them, may use its console.
func Pool(t testing.TB, size int, upstreams ...string) *rig.Process {
	t.Helper()
	pooler, err := rig.PgBouncerFor(context.WithoutCancel(t.Context()), t.TempDir(), upstreams, "pool_mode = transaction",
		fmt.Sprint("default_pool_size = ", size), "max_client_conn = 1000", "admin_users = postgres", "server_login_retry = 0.1")
	Check(t, err)
	t.Cleanup(func() { _ = pooler.Stop() }) // PgBouncer takes SIGTERM as a failure.
	return pooler
}

// NewRole creates a role that can log in, and gives its form of the superuser's URL.
func NewRole(t testing.TB, admin *pgx.Conn, name string) string {
	t.Helper()
	login := admin.Config()
	pgtest.Exec(t, admin, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, login.Password))
	address, err := url.Parse(login.ConnString())
	Check(t, err)
	address.User = url.UserPassword(name, login.Password)
	return address.String()
}

// NewServiceRole is like NewRole, for a proxy's login that does not own schema pgtags.
func NewServiceRole(t testing.TB, admin *pgx.Conn, name, owner string) string {
	t.Helper()
	address := NewRole(t, admin, name)
	pgtest.Exec(t, admin, fmt.Sprintf("GRANT %[1]s TO %[2]s; GRANT SELECT ON pgtags.secret TO %[1]s", name, owner))
	return address
}
