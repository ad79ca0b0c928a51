//go:build compat

package compat

import (
	"testing"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// Drivers prepare a statement at its fifth or sixth use, and Postgres may take a generic
// plan five uses later.
const rounds = 12

const jdbcDriver = "/usr/share/java/postgresql.jar"

// A driver is started in each of its modes. "cursor" fetches 100 rows at a time.
type driver struct {
	name  string
	modes []string
	start func(t *testing.T, s *site, mode string) client
}

var drivers = []driver{
	{"psycopg", []string{"default", "binary", "cursor"}, python("psycopg", "%s")},
	{"asyncpg", []string{"default", "cursor"}, python("asyncpg", "$0")},
	{"pandas", []string{"default", "cursor"}, python("pandas", ":p$1")},
	{"ODBC", []string{"default", "cursor"}, python("odbc", "?")},
	{"JDBC", []string{"default", "cursor"}, func(t *testing.T, s *site, mode string) client {
		return s.start(t, "?", "java", "-XX:TieredStopAtLevel=1", "-cp", jdbcDriver, "testdata/Client.java", mode)
	}},
	{"node-postgres", []string{"default", "prepared"}, func(t *testing.T, s *site, mode string) client {
		t.Setenv("NODE_PATH", installed(t, "node/node_modules"))
		return s.start(t, "$0", "node", "testdata/client.js", mode)
	}},
	{"lib-pq", []string{"default"}, func(t *testing.T, s *site, _ string) client {
		return openLibPQ(t, s.login.ConnString())
	}},
}

func python(name, placeholder string) func(*testing.T, *site, string) client {
	return func(t *testing.T, s *site, mode string) client {
		return s.start(t, placeholder, installed(t, "python/bin/python"), "-X", "utf8", "testdata/client.py", name, mode)
	}
}

func (s *site) start(t *testing.T, placeholder, name string, arguments ...string) client {
	command := clientCommand(t, s.login, name, arguments...)
	command.Env = append(command.Env, s.env...)
	return startProgram(t, command, placeholder)
}

func TestDrivers(t *testing.T) {
	direct := pgtest.NewDatabase(t)
	s := newSite(t, direct, stack.Serve(t, stack.Build(t), direct.ConnString()))
	for _, d := range drivers {
		for _, mode := range d.modes {
			t.Run(d.name+"/"+mode, func(t *testing.T) { s.exercise(t, d.start(t, s, mode), rounds) })
		}
	}
}

// The legs have different certificates, as in front of a managed Postgres. TLS is required
// because libpq would hide a failed login by trying again without it. Channel binding and
// all else stay at each driver's default.
func TestDriversOverTLS(t *testing.T) {
	serverCert, serverKey := pgtest.NewCertificate(t)
	proxyCert, proxyKey := pgtest.NewCertificate(t)
	direct := pgtest.NewDatabaseOn(t, pgtest.NewServer(t, postgres.Options{
		CertFile: serverCert, KeyFile: serverKey, HBA: []string{"hostnossl all all all reject"},
	}))
	s := newSite(t, direct, stack.Serve(t, stack.Build(t), direct.ConnString(), "--tls-cert", proxyCert, "--tls-key", proxyKey))
	s.env = []string{"PGSSLMODE=require", "NODE_EXTRA_CA_CERTS=" + proxyCert}
	for _, d := range drivers {
		t.Run(d.name, func(t *testing.T) { s.exercise(t, d.start(t, s, "default"), 1) })
	}
}

// exercise changes the parameters in each round, so that a stale answer shows.
func (s *site) exercise(t *testing.T, c client, rounds int) {
	for round := range rounds {
		threshold, after := 0.25+float64(round%4)/8, 10*round
		want := func() []stack.Row { return s.answers.Rows(after+1, places, threshold) }

		s.inBulk(t, "SELECT", places-after, func() error {
			return stack.Compare(c.query(t, selectCalls, threshold, after), want())
		})
		s.inBulk(t, "wrapped SELECT", places-after, func() error {
			return stack.Compare(c.query(t, selectWrapped, threshold, after), stack.Tagged(want()))
		})
		s.inBulk(t, "UPDATE", places-after, func() error {
			if changed := c.execute(t, updateMany, threshold, after); changed != places-after {
				t.Errorf("UPDATE counted %d rows, want %d", changed, places-after)
			}
			return s.takeStored(t, want())
		})
	}

	// This is more than pgjdbc sends between two Syncs.
	want := s.answers.Rows(1, 300, 0.25)
	var ids []int
	for _, row := range want {
		ids = append(ids, row.ID)
	}
	c.batch(t, updateOne, 0.25, ids)
	stack.Check(t, s.takeStored(t, want))
}
