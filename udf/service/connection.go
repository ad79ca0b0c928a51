package service

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	maxFrameBytes = 1 << 20
	// roundTripTimeout is above the time for which a function may keep a burst of frames waiting.
	roundTripTimeout = 20 * time.Second
	// A write above largeWrite runs beside the reads, since it could fill the socket while the server waits to send results.
	largeWrite = 8 << 10
)

// An UnavailableError is a reason why calls cannot be answered, in words that any client may see.
type UnavailableError struct{ Message, Hint string }

func (f *UnavailableError) Error() string { return f.Message + ". " + f.Hint }

// ErrOlderSchema says that a database's schema pgtags is too old, or missing.
var ErrOlderSchema = &UnavailableError{"schema pgtags of this database is missing, or older than the proxy", `Run "pgtags migrate up" on it.`}

var errNoSecret = &UnavailableError{"table pgtags.secret has no committed row", `Commit the restore of schema pgtags, or run "pgtags migrate up".`}

// A connection is a service connection. It runs no code of the database's owner, who may be a client.
type connection struct {
	*pgconn.PgConn
	shared     bool
	frameBytes int
	role, name string
	// holding is true while it keeps a pooler's backend by an open transaction. busy is true while its application_name ends in "busy".
	holding, busy bool
}

// settings writes the statement that applies the connection's settings. Behind a pooler they last only for
// the transaction, since the backend will serve others.
func (c *connection) settings() string {
	name := c.name
	if c.busy {
		name += " busy"
	}
	return fmt.Sprintf(`SELECT pg_catalog.set_config(name, value, %t) FROM (VALUES ('application_name', '%s'), ('search_path', 'pg_catalog'),
		('lock_timeout', '1s'), ('statement_timeout', '0'), ('idle_session_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),
		('transaction_timeout', '0'), ('row_security', 'off'), ('bytea_output', 'hex'), ('client_min_messages', 'error')) AS settings (name, value)
		WHERE pg_catalog.current_setting(name, true) IS NOT NULL`, c.shared, name)
}

// open makes a service connection. If a function has called, it does not require the schema to be visible,
// since the call may come from a restore that has not committed.
func (s *Server) open(ctx context.Context, database string, called bool) (*connection, error) {
	conn, err := s.Connect(ctx, database, nil)
	if err != nil {
		return nil, err
	}
	c := &connection{PgConn: conn, shared: s.isShared(), role: s.upstream.User, name: fmt.Sprint("pgtags service ", s.proxy)}
	if c.shared {
		c.name += fmt.Sprint(" shared ", protocol.Version)
	}
	if err := c.check(ctx, called); err != nil {
		disconnect(conn)
		return nil, err
	}
	return c, nil
}

// check learns how the server can carry replies, and fails if it cannot.
func (c *connection) check(ctx context.Context, called bool) error {
	if err := c.renew(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, roundTripTimeout)
	defer cancel()
	row, err := queryRow(ctx, c.PgConn, `
		SELECT (SELECT setting FROM pg_settings WHERE name = 'track_activity_query_size'), current_setting('track_activities'), owner::regrole,
		       pg_has_role(owner, session_user, 'usage') OR pg_has_role(owner, 'pg_read_all_stats', 'usage')
		FROM (SELECT (SELECT proowner FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = 'pgtags' AND proname = 'protocol' LIMIT 1)) AS f (owner)`)
	if err != nil {
		return err
	}
	querySize, tracking, owner, visible := row[0], row[1], row[2], row[3]
	switch {
	case owner == "" && !called:
		return ErrOlderSchema
	case tracking != "on":
		return &UnavailableError{"track_activities is off", "Replies travel through pg_stat_activity, so turn it on."}
	case visible == "f":
		return &UnavailableError{fmt.Sprintf("role %s owns the functions, and cannot see the queries of the proxy's role", owner), c.grantHint()}
	}
	size, err := strconv.Atoi(querySize)
	c.frameBytes = min(size-1, maxFrameBytes)
	return err
}

func (c *connection) grantHint() string {
	return fmt.Sprintf(`Run "pgtags migrate up --service-role %s" on this database, as the schema's owner.`, c.role)
}

// renew applies the settings. Behind a pooler it does so in a new transaction, on the same backend if it has one.
func (c *connection) renew(ctx context.Context) error {
	statements := c.settings()
	switch {
	case !c.shared:
	case c.holding:
		statements = "ROLLBACK AND CHAIN; " + statements
	default:
		statements = "BEGIN ISOLATION LEVEL READ COMMITTED; " + statements
	}
	// A pooler that is full or paused may take any time, so this has no deadline of its own.
	_ = c.Conn().SetDeadline(time.Time{})
	if !c.shared || c.holding {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, roundTripTimeout)
		defer cancel()
	}
	err := c.Exec(ctx, statements).Close()
	c.holding = c.shared && err == nil
	return err
}

// releaseBackend gives the backend back to the pooler. If keep is set, it does so only when no other backend
// of the pool is at work, which is the case when the pooler has paused its clients.
func (c *connection) releaseBackend(ctx context.Context, keep bool) error {
	if keep {
		row, err := queryRow(ctx, c.PgConn, `SELECT pg_stat_clear_snapshot(); SELECT EXISTS (SELECT FROM pg_stat_activity
			WHERE usename = session_user AND datname = current_database() AND state <> 'idle' AND application_name NOT LIKE 'pgtags service %')`)
		if err != nil {
			return err
		}
		if row[0] == "t" {
			return c.renew(ctx)
		}
	}
	c.holding = false
	return c.Exec(ctx, "ROLLBACK").Close()
}

// recoverFrom readies the connection after a statement has failed, and opens every gate.
func (c *connection) recoverFrom(ctx context.Context) error {
	if c.shared {
		if err := c.renew(ctx); err != nil {
			return err
		}
	}
	return c.Exec(ctx, "SELECT pg_advisory_unlock_all()").Close()
}

// show runs statements in one round trip. If one fails, it gives the index of the first that did.
func (c *connection) show(statements []string) (failed int, err error) {
	var batch []byte
	for _, statement := range statements {
		batch, err = (&pgproto3.Query{String: statement}).Encode(batch)
		if err != nil {
			return 0, err
		}
	}
	// A deadline is cheaper than a context.
	if err := c.Conn().SetDeadline(time.Now().Add(roundTripTimeout)); err != nil {
		return 0, err
	}
	defer func() { _ = c.Conn().SetDeadline(time.Time{}) }()
	// If the write fails, so does the read.
	write := func() { _, _ = c.Conn().Write(batch) }
	if len(batch) > largeWrite {
		go write()
	} else {
		write()
	}
	var first error
	for done := 0; done < len(statements); {
		message, err := c.ReceiveMessage(context.Background())
		if err != nil {
			return 0, err
		}
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			done++
		case *pgproto3.ErrorResponse:
			if first == nil {
				failed, first = done, pgconn.ErrorResponseToPgError(message)
			}
		}
	}
	return failed, first
}

// readKeys uses COPY, since a SELECT could run the owner's code through a view, an index or a policy.
func (c *connection) readKeys(ctx context.Context) (*protocol.Keys, error) {
	var table secretBuffer
	if _, err := c.CopyTo(ctx, &table, "COPY pgtags.secret (key) TO STDOUT (FORMAT csv)"); err != nil {
		switch refusal, ok := errors.AsType[*pgconn.PgError](err); {
		case ok && refusal.Code == pgerrcode.InsufficientPrivilege:
			return nil, &UnavailableError{"the proxy's role may not read pgtags.secret", c.grantHint()}
		case ok && refusal.Code == pgerrcode.InvalidSchemaName:
			return nil, errNoSecret
		}
		return nil, fmt.Errorf("read pgtags.secret: %w", err)
	}
	rows := bytes.Fields(table)
	if len(rows) == 0 {
		return nil, errNoSecret
	}
	// A restore of data alone adds a second row. The functions take the lowest too.
	secret, err := hex.AppendDecode(nil, bytes.TrimPrefix(slices.MinFunc(rows, bytes.Compare), []byte(`\x`)))
	return protocol.NewKeys(secret), err
}

type secretBuffer []byte

func (b *secretBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxMessageBytes {
		return 0, errors.New("the table is too large")
	}
	*b = append(*b, p...)
	return len(p), nil
}
