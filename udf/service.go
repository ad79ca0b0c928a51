package udf

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/sql"
)

const (
	// leaseTime is the longest that a stalled session keeps a service connection.
	leaseTime = 250 * time.Millisecond
	// showTimeout is the longest that a session is kept from its server's messages.
	showTimeout = 400 * time.Millisecond
	// upkeepEvery is well inside the 3 seconds for which a function waits with no sign of life.
	upkeepEvery = time.Second
	// spareLifetime is how long a connection beyond the first may idle.
	spareLifetime = time.Minute
	maxFrameBytes = 1 << 20
)

// A service is the pool of connections whose latest queries are the replies to the
// functions. One stays open, since a waiting function takes that as the proxy's sign of life.
type service struct {
	upstream *pgconn.Config
	// name is the application_name that the functions look for.
	name string
	// pooled is true behind PgBouncer. There one connection serves, and holds its backend
	// with an open transaction: a second could wait for ever on a pool full of askers.
	pooled     bool
	frameBytes int

	pool   *puddle.Pool[*pgconn.PgConn]
	stop   context.CancelFunc
	upkeep sync.WaitGroup
}

func openService(ctx context.Context, upstream *pgconn.Config, id string, size int, logger *slog.Logger) (*service, error) {
	s := &service{upstream: upstream, name: "pgtags service " + id}
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	if s.pooled {
		s.name, size = s.name+" pooled", 1
	}
	var err error
	s.pool, err = puddle.NewPool(&puddle.Config[*pgconn.PgConn]{Constructor: s.connectSafely, Destructor: disconnect, MaxSize: int32(size)})
	if err != nil {
		return nil, fmt.Errorf("service connections: %w", err)
	}
	if err := s.ping(ctx); err != nil {
		s.pool.Close()
		return nil, err
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.upkeep.Go(func() { s.keepUp(ctx, logger) })
	return s, nil
}

// survey learns how the server can carry replies, and fails if it cannot.
func (s *service) survey(ctx context.Context) error {
	conn, err := pgconn.ConnectConfig(ctx, s.upstream)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	result := conn.ExecParams(ctx, `
		SELECT pg_backend_pid(), (SELECT setting FROM pg_settings WHERE name = 'track_activity_query_size'),
		       current_setting('track_activities'), proowner::regrole,
		       pg_has_role(proowner, session_user, 'usage') OR pg_has_role(proowner, 'pg_read_all_stats', 'usage')
		FROM pg_proc WHERE oid = 'pgtags.exchange'::regproc`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return fmt.Errorf("check the server: %w", result.Err)
	}
	row := result.Rows[0]
	pid, querySize, tracking, owner, visible := string(row[0]), string(row[1]), string(row[2]), string(row[3]), string(row[4])
	if tracking != "on" {
		return errors.New("replies travel through pg_stat_activity, so track_activities must be on")
	}
	if visible != "t" {
		return fmt.Errorf("role %s owns the functions and cannot see the queries of role %s: connect as the owner", owner, s.upstream.User)
	}
	s.pooled = pid != strconv.FormatUint(uint64(conn.PID()), 10)
	size, err := strconv.Atoi(querySize)
	s.frameBytes = min(size-1, maxFrameBytes)
	return err
}

// connectSafely is for the pool, which connects on a goroutine of its own.
func (s *service) connectSafely(ctx context.Context) (conn *pgconn.PgConn, err error) {
	err = panics.Catch(func() (err error) {
		conn, err = s.connect(ctx)
		return err
	})
	return conn, err
}

func (s *service) connect(ctx context.Context) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgconn.ConnectConfig(ctx, s.upstream)
	if err != nil {
		return nil, err
	}
	name := "application_name = " + sql.QuoteLiteral(s.name)
	setup := "SET " + name + "; SET idle_session_timeout = 0"
	if s.pooled {
		// With no snapshot and no lock, this transaction holds nothing else back.
		setup = "BEGIN; SET LOCAL " + name + "; SET LOCAL idle_in_transaction_session_timeout = 0"
	}
	if err := conn.Exec(ctx, setup).Close(); err != nil {
		disconnect(conn)
		return nil, err
	}
	return conn, nil
}

func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // nothing is lost with it
}

// A lease keeps other replies from overwriting the one that a connection shows.
type lease struct {
	resource *puddle.Resource[*pgconn.PgConn]
	expiry   *time.Timer
}

// release does not block, and does nothing to a lease that is nil or has ended.
func (l *lease) release() {
	if l != nil && l.expiry.Stop() {
		l.resource.Release()
	}
}

// show makes a comment the latest query of a service connection.
func (s *service) show(ctx context.Context, comment string) (*lease, error) {
	ctx, cancel := context.WithTimeout(ctx, showTimeout)
	defer cancel()
	resource, err := s.use(ctx, func(conn *pgconn.PgConn) error { return conn.Exec(context.Background(), comment).Close() })
	if err != nil {
		return nil, err
	}
	return &lease{resource, time.AfterFunc(leaseTime, resource.Release)}, nil
}

// ping sends a bare Sync, which no server logs.
func (s *service) ping(ctx context.Context) error {
	resource, err := s.use(ctx, func(conn *pgconn.PgConn) error { return conn.ExecBatch(context.Background(), &pgconn.Batch{}).Close() })
	if err == nil {
		resource.Release()
	}
	return err
}

// use tries one connection after another, and gives the one on which a round trip worked.
func (s *service) use(ctx context.Context, roundTrip func(*pgconn.PgConn) error) (*puddle.Resource[*pgconn.PgConn], error) {
	for failures := int32(0); ; failures++ {
		resource, err := s.pool.Acquire(ctx)
		if err != nil {
			return nil, fmt.Errorf("service connection: %w", err)
		}
		// A deadline is cheaper than a context, and a client that leaves must not cost a connection.
		if err = resource.Value().Conn().SetDeadline(time.Now().Add(connectTimeout)); err == nil {
			err = panics.Catch(func() error { return roundTrip(resource.Value()) })
		}
		if err == nil {
			return resource, nil
		}
		resource.Destroy()
		if failures == s.pool.Stat().MaxResources() {
			return nil, fmt.Errorf("service connection: %w", err)
		}
	}
}

// keepUp closes spare connections, and replaces the last one if it dies.
func (s *service) keepUp(ctx context.Context, logger *slog.Logger) {
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	for healthy := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Backward keeps the pool's order, so that the same connection stays in use.
		for i, resource := range slices.Backward(s.pool.AcquireAllIdle()) {
			if i > 0 && resource.IdleDuration() > spareLifetime {
				resource.Destroy()
			} else {
				resource.ReleaseUnused()
			}
		}
		err := s.ping(ctx)
		if err != nil && healthy && ctx.Err() == nil {
			logger.Warn("calls cannot be answered", "error", err)
		} else if err == nil && !healthy {
			logger.Info("calls can be answered again")
		}
		healthy = err == nil
	}
}

func (s *service) close() {
	s.stop()
	s.upkeep.Wait()
	s.pool.Close()
}
