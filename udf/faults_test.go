package udf_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf"
)

const killService = `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
	WHERE application_name LIKE 'pgtags service%' AND datname = current_database()`

func TestKilledServiceConnectionLosesNoQuery(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	var mutex sync.Mutex // an ask and a window may be scored at once
	batches := 0
	s.hook.Store(new(func([]model.Query) error {
		mutex.Lock()
		defer mutex.Unlock()
		batches++
		if batches%8 > 0 {
			return nil
		}
		_, err := s.admin.Exec(t.Context(), killService)
		return err
	}))
	s.connect().expect(countBanks, banks)
}

func TestIdleServiceConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	for range 3 {
		c.expect(asked, "Bank")
		pgtest.Exec(t, s.admin, killService)
	}
}

func TestLostServiceIsAnError(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.expect(countBanks, banks)
	maintenance := pgtest.Connect(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, maintenance, "ALTER DATABASE "+s.direct.Database+" ALLOW_CONNECTIONS false")
	pgtest.Exec(t, s.admin, killService)
	c.expectError(countBanks, "58000")
	pgtest.Exec(t, maintenance, "ALTER DATABASE "+s.direct.Database+" ALLOW_CONNECTIONS true")
	c.expect(countBanks, banks)
}

func TestCallsResumeAfterARestart(t *testing.T) {
	t.Parallel()
	server := pgtest.NewServer(t, postgres.Options{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, server)})
	s.connect().expect(countBanks, banks)
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.connect().expect(countBanks, banks)
}

func TestCallsWorkOnEachHostOfAList(t *testing.T) {
	primary := pgtest.NewServer(t, postgres.Options{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, primary)})
	standby := pgtest.NewStandby(t, primary)
	both, err := pgx.ParseConfig(strings.Replace(s.direct.ConnString(), primary.Addr(), standby.Addr()+","+primary.Addr(), 1))
	if err := errors.Join(err, standby.Stop(t.Context())); err != nil {
		t.Fatal(err)
	}
	s.proxied = proxytest.Start(t, proxy.Config{Upstream: both})
	onPrimary := s.connect()
	if err := standby.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	onStandby := s.connect()
	for c, recovering := range map[*client]string{onPrimary: "false", onStandby: "true"} {
		c.expect("SELECT pg_is_in_recovery()::text", recovering)
		c.expect(countBanks, banks)
	}

	// A host that lags keeps the model that is active there.
	prepared := func() (tag string) {
		if err := onStandby.QueryRow(t.Context(), streamed).Scan(&tag); err != nil {
			t.Fatal(err)
		}
		return tag
	}
	onStandby.run("SELECT pg_wal_replay_pause()")
	before := prepared()
	s.push("a")
	s.activate("a")
	onPrimary.expectModel("a")
	if after := prepared(); after != before {
		t.Errorf("the standby went from %q to %q", before, after)
	}
}

func TestModelFailureCostsOneStatement(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	for _, fail := range []func([]model.Query) error{
		func([]model.Query) error { return errors.New("broken") },
		func([]model.Query) error { panic("broken") },
	} {
		s.hook.Store(&fail)
		c.expectError(countBanks, "XX000")
		c.run("BEGIN")
		c.expectError(countBanks, "XX000")
		s.hook.Store(nil)
		c.expect("ROLLBACK;"+countBanks, banks)
	}
}

func TestTimeoutStopsReadAhead(t *testing.T) {
	t.Parallel()
	c := newStack(t).connect()
	c.run("SET statement_timeout = 300")
	c.expectError("SELECT count(best_tag(a.name || b.id || c.id, NULL, 1, 1)) FROM places a, places b, places c", "57014")
	c.expect("RESET statement_timeout;"+countBanks, banks)
}

func TestReinstalledSchemaIsPickedUp(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.expect(countBanks, banks)
	if err := errors.Join(schema.Down(t.Context(), s.direct), schema.Up(t.Context(), s.direct)); err != nil {
		t.Fatal(err)
	}
	c.expect(countBanks, banks)
}

func TestAClientsDatabaseRunsNoCodeAsTheService(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	theirs := pgtest.NewDatabase(t)
	if err := schema.Up(t.Context(), theirs); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, pgtest.Connect(t, theirs), `CREATE SEQUENCE ran; ALTER TABLE pgtags.secret RENAME TO kept;
		CREATE VIEW pgtags.secret AS SELECT key FROM pgtags.kept WHERE nextval('public.ran') > 0`)
	config := s.proxied.Copy()
	config.Database = theirs.Database
	c := connect(t, config, "")
	c.expectError("SELECT best_tag('x', NULL, 1, 1)::text", "58000")
	c.expect("SELECT last_value FROM ran", "1") // the function's own read
}

func TestUnusableServiceRoleIsRefusedAtStart(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	stranger := s.direct.Config.Copy()
	stranger.User, stranger.Password = s.newRole("stranger"), "pw"
	if _, err := udf.New(t.Context(), udf.Config{Upstream: stranger}); err == nil || !strings.Contains(err.Error(), "migrate up") {
		t.Errorf("New = %v, want advice on the role", err)
	}
}

func TestDatabaseWithoutClientsCanBeATemplate(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	c := s.connect()
	c.expect(asked, "Bank")
	if err := errors.Join(c.Close(t.Context()), s.admin.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	maintenance := pgtest.Connect(t, pgtest.NewDatabase(t))
	pgtest.Exec(t, maintenance, "CREATE DATABASE "+s.direct.Database+"_copy TEMPLATE "+s.direct.Database)
}
