package channel

import (
	"errors"
	"regexp"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// Such a server may suspend itself when idle, which an open transaction would prevent.
func TestServerThatGivesItsOwnKeys(t *testing.T) {
	s := newSite(t, pgtest.Shared(t))
	relay, err := rig.OwnKeys(t.Context(), s.server.Addr())
	stack.Check(t, err)
	t.Cleanup(relay.Close)
	proxy := serve(t, relay.URL(s.owner.url))
	s.checkCalls(t, proxy)
	awaitReady(t, proxy)
	s.checkRest(t)
}

func TestServerThatRefusesUnknownSettings(t *testing.T) {
	s := newSite(t, pgtest.Shared(t))
	for _, when := range []rig.Moment{rig.BeforeAuthentication, rig.AfterAuthentication} {
		t.Run(string(when), func(t *testing.T) {
			relay, err := rig.RefuseSettings(t.Context(), s.server.Addr(), when)
			stack.Check(t, err)
			t.Cleanup(relay.Close)
			proxy := serve(t, relay.URL(s.owner.url))
			s.checkCalls(t, proxy)
			awaitReady(t, proxy)
			s.checkRest(t)
		})
	}
}

func TestRestartWithShorterQueriesInTheActivityView(t *testing.T) {
	s := newSite(t, pgtest.NewServer(t, postgres.Options{Settings: map[string]string{"track_activity_query_size": "16384"}}))
	proxy := serve(t, s.owner.url)
	s.checkCalls(t, proxy)
	s.exec(t, "ALTER SYSTEM SET track_activity_query_size = 512")
	stack.Check(t, s.server.Restart(t.Context()))
	awaitReady(t, proxy)
	s.checkCalls(t, proxy)
}

func TestFullServerIsNamedAsTheCause(t *testing.T) {
	s := newSite(t, pgtest.NewServer(t, postgres.Options{Settings: map[string]string{"max_connections": "12"}}))
	proxy := serve(t, s.service.url)
	conn := pgtest.Connect(t, s.login(t, proxy))

	// The proxy is kept out until its slots are taken.
	s.exec(t, "ALTER ROLE "+s.service.name+" NOLOGIN")
	s.endService(t)
	var others []*pgx.Conn
	for refusals := 0; refusals < 5; { // A refused login of the proxy's holds a slot for a moment.
		other, err := pgx.Connect(t.Context(), s.owner.url)
		if err == nil {
			others = append(others, other)
			continue
		}
		if failure := serverError(t, err); failure.Code != pgerrcode.TooManyConnections {
			t.Fatal(err)
		}
		refusals++
	}
	s.exec(t, "ALTER ROLE "+s.service.name+" LOGIN")

	failure := serverError(t, s.run(t.Context(), conn, asked, 0.5))
	cause := regexp.MustCompile("too many clients|connection slots|max_connections")
	if !cause.MatchString(failure.Message + failure.Detail + failure.Hint) {
		t.Errorf("the error does not name the cause: %v\nDETAIL: %s\nHINT: %s", failure, failure.Detail, failure.Hint)
	}
	if ready(t, proxy) {
		t.Error("the proxy says that it is ready")
	}

	for _, other := range others {
		stack.Check(t, other.Close(t.Context()))
	}
	awaitReady(t, proxy)
	stack.Check(t, s.run(t.Context(), conn, asked, 0.5))
}

func serverError(t *testing.T, err error) *pgconn.PgError {
	t.Helper()
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		t.Fatalf("got %v, want an error with a SQLSTATE", err)
	}
	return failure
}
