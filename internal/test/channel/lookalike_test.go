package channel

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/sql"
)

func TestNoticesThatLookLikeRequestsOpenFewConnections(t *testing.T) {
	const notices, allowed = 200, 5
	s := newSite(t, pgtest.Shared(t))
	counter, err := rig.Delay(t.Context(), s.server.Addr(), 0)
	stack.Check(t, err)
	t.Cleanup(counter.Close)
	proxy := serve(t, counter.URL(s.owner.url))
	conn := pgtest.Connect(t, s.login(t, proxy))
	stack.Check(t, s.run(t.Context(), conn, asked, 0.5))
	request := s.copyRequest(t, conn)

	before := counter.Accepted()
	for i := range notices {
		message := []byte(request.Message)
		at := i * len(message) / notices
		if message[at] == '0' {
			message[at] = '1'
		} else {
			message[at] = '0'
		}
		pgtest.Exec(t, conn, fmt.Sprintf("DO %s", sql.QuoteLiteral(fmt.Sprintf("BEGIN RAISE %s USING ERRCODE = '%s', MESSAGE = %s; END",
			cmp.Or(request.SeverityUnlocalized, request.Severity), request.Code, sql.QuoteLiteral(string(message))))))
	}
	stack.Check(t, s.run(t.Context(), conn, asked, 0.5))
	if opened := counter.Accepted() - before; opened > allowed {
		t.Errorf("%d notices opened %d connections", notices, opened)
	}
}

// copyRequest gives the first notice of a call on a direct connection that has a proxied one's mark.
func (s *site) copyRequest(t *testing.T, proxied *pgx.Conn) (request *pgconn.Notice) {
	var mark string
	stack.Check(t, proxied.QueryRow(t.Context(), "SHOW pgtags.proxy").Scan(&mark))
	login, err := pgx.ParseConfig(s.owner.url)
	stack.Check(t, err)
	login.OnNotice = func(conn *pgconn.PgConn, notice *pgconn.Notice) {
		if request == nil {
			request = notice
			s.exec(t, fmt.Sprintf("SELECT pg_cancel_backend(%d)", conn.PID()))
		}
	}
	direct := pgtest.Connect(t, login)
	pgtest.Exec(t, direct, "SET pgtags.proxy = "+sql.QuoteLiteral(mark))
	if err := s.run(t.Context(), direct, asked, 0.5); err == nil || request == nil {
		t.Fatalf("a direct call gave notice %v and error %v; want both", request, err)
	}
	return request
}
