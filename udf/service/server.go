package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	connectTimeout = 10 * time.Second
	// retryPause is the least time between attempts to connect to one database, after one has failed.
	retryPause = 500 * time.Millisecond
	// markSetting tells a function that its connection is proxied, and by which proxy.
	markSetting = "pgtags.proxy"
	// maxMessageBytes keeps a database's owner from making the proxy read a secret of any size.
	maxMessageBytes = 64 << 10
)

// A pooling says whether a connection to a server has a backend of its own, or shares a pooler's.
type pooling int32

const (
	unknown pooling = iota
	dedicated
	shared
)

// A Server is one host. It is safe for concurrent use.
type Server struct {
	upstream *pgconn.Config
	proxy    int64
	maxIdle  int32
	logger   *slog.Logger
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	pooling     atomic.Int32
	connections atomic.Int32

	detecting  sync.Mutex
	detectedAt time.Time

	mu      sync.Mutex
	senders map[string]*sender
}

func newServer(upstream *pgconn.Config, proxy int64, maxIdle int, logger *slog.Logger) *Server {
	s := &Server{upstream: upstream, proxy: proxy, maxIdle: int32(maxIdle), logger: logger, senders: map[string]*sender{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

func (s *Server) isShared() bool { return pooling(s.pooling.Load()) == shared }

func (s *Server) mark() string { return fmt.Sprintf("%d:%d", protocol.Version, s.proxy) }

// Settings gives the start-up settings for a client's connection, or nil if the server takes none.
// It may have to connect to find that out.
func (s *Server) Settings(ctx context.Context) map[string]string {
	if pooling(s.pooling.Load()) == unknown {
		s.detectPooling(ctx)
	}
	if s.isShared() {
		return nil
	}
	return map[string]string{markSetting: s.mark()}
}

func (s *Server) detectPooling(ctx context.Context) {
	s.detecting.Lock()
	defer s.detecting.Unlock()
	if pooling(s.pooling.Load()) != unknown || time.Since(s.detectedAt) < connectTimeout {
		return
	}
	// A host that is down must leave the client time for the next.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if conn, err := s.Connect(ctx, s.upstream.Database, nil); err == nil {
		disconnect(conn)
	}
	s.detectedAt = time.Now()
}

// Connect logs in to a database as the service role, with the settings that a client's connection gets.
func (s *Server) Connect(ctx context.Context, database string, onNotice func(*pgconn.Notice)) (*pgconn.PgConn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	config := s.upstream.Copy()
	config.Database, config.MaxProtocolMessageBodyLen = database, maxMessageBytes
	if onNotice != nil {
		config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { onNotice(notice) }
	}
	if s.isShared() {
		return pgconn.ConnectConfig(ctx, config)
	}
	marked := config.Copy()
	marked.RuntimeParams[markSetting] = s.mark()
	conn, err := pgconn.ConnectConfig(ctx, marked)
	if mayRefuseSettings(err) {
		conn, err = pgconn.ConnectConfig(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	// A pooler may also take the setting and drop it.
	row, err := queryRow(ctx, conn, "SELECT pg_catalog.current_setting('"+markSetting+"', true)")
	if err != nil {
		disconnect(conn)
		return nil, err
	}
	found := dedicated
	if row[0] != s.mark() {
		found = shared
		s.logger.Info("the upstream is a pooler, or takes no start-up settings")
	}
	s.pooling.Store(int32(found))
	return conn, nil
}

func mayRefuseSettings(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (refusal.Code == pgerrcode.ProtocolViolation || refusal.Code == pgerrcode.FeatureNotSupported)
}

// queryRow gives the one row of the last of some statements.
func queryRow(ctx context.Context, conn *pgconn.PgConn, statements string) ([]string, error) {
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(results) == 0 || len(results[len(results)-1].Rows) != 1 {
		return nil, errors.New("the server gave no row")
	}
	var row []string
	for _, value := range results[len(results)-1].Rows[0] {
		row = append(row, string(value))
	}
	return row, nil
}

func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // nothing is lost with it
}

// Join counts a session among a database's clients, until the caller is closed.
func (s *Server) Join(database string, client Client) *Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.senders[database]
	if c == nil {
		c = newSender(s, database)
		s.senders[database] = c
		s.running.Go(c.run)
	}
	return c.join(client)
}

// retire forgets a database's sender, unless a client has come meanwhile.
func (s *Server) retire(c *sender) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.callers) == 0 {
		delete(s.senders, c.database)
	}
	return len(c.callers) == 0
}
