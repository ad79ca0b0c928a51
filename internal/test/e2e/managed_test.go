//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// As on a managed Postgres: TLS alone, the provider's certificate, and no superuser. The
// roles have only what docs/deployment.md asks for.
func TestLeastPrivilegeOnAPrimaryAndItsStandby(t *testing.T) {
	t.Parallel()
	serverCert, serverKey := pgtest.NewCertificate(t)
	proxyCert, proxyKey := pgtest.NewCertificate(t)
	primary := pgtest.NewServer(t, postgres.Options{CertFile: serverCert, KeyFile: serverKey, HBA: []string{"hostnossl all all all reject"}})
	pgtest.Exec(t, connect(t, primary.URL("postgres")), "CREATE DATABASE places")
	admin := connect(t, primary.URL("places"))
	check(t, demo.Load(t.Context(), admin))
	pgtest.Exec(t, admin, `
		REVOKE ALL ON DATABASE places FROM PUBLIC;
		CREATE ROLE owner LOGIN PASSWORD 'pw';
		GRANT CONNECT, CREATE ON DATABASE places TO owner;
		GRANT CREATE ON SCHEMA public TO owner;
		CREATE ROLE service LOGIN PASSWORD 'pw' ROLE owner;
		GRANT CONNECT ON DATABASE places TO service;
		CREATE ROLE alice LOGIN PASSWORD 'pw';
		GRANT CONNECT ON DATABASE places TO alice;
		GRANT SELECT ON places TO alice`)
	as := func(role string, server *postgres.Server) *pgx.ConnConfig {
		config, err := pgx.ParseConfig(fmt.Sprintf("postgres://%s:pw@%s/places?sslmode=verify-full&sslrootcert=%s", role, server.Addr(), serverCert))
		check(t, err)
		return config
	}
	check(t, schema.UpFor(t.Context(), as("owner", primary), schema.ServiceRole{Name: "service"}))

	for name, server := range map[string]*postgres.Server{"primary": primary, "standby": pgtest.NewStandby(t, primary)} {
		proxy := serve(t, as("service", server), "--migrate=false", "--tls-cert", proxyCert, "--tls-key", proxyKey)
		alice := connect(t, strings.NewReplacer("service:", "alice:", serverCert, proxyCert).Replace(proxy.url))
		var found bool
		check(t, alice.QueryRow(t.Context(), "SELECT bool_or(best_tag(name, hours, lat, lon) = 'Bakery') FROM places").Scan(&found))
		if !found {
			t.Errorf("%s: no place is a bakery", name)
		}
	}
}
