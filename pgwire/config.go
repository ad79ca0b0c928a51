package pgwire

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"
)

// The limits that apply where a Config has zero.
const (
	DefaultMaxConnections    = 5000
	DefaultHandshakeTimeout  = 30 * time.Second
	DefaultMaxLoginBytes     = 64 << 10
	DefaultMaxStatementBytes = 1 << 20
	DefaultMaxTempBytes      = 4 << 30
)

// Config describes a Server. Only Upstream is required.
type Config struct {
	// Upstream gives the server's addresses and how to secure the connection. Its
	// user, password, client certificate and settings are never used for a client.
	Upstream *pgconn.Config

	// NewHandler is called once for each client that has logged in. Without it the
	// proxy only relays. The handler's Admit, Amend, Finish and Ready run on a loop that other
	// sessions share, and must not block.
	NewHandler func(Session) Handler

	// Wants picks the statements that Handler.Rewrite sees; nil picks all. It runs
	// on the shared loop, so it must be quick and must not block.
	Wants func(text []byte) bool

	// ClaimCode is the SQLSTATE of the notices that Handler.Claim sees.
	ClaimCode string

	// ClaimsLarge decides by the start of its message whether such a notice, when it is above
	// 4 MB, is the handler's. If not, or if ClaimsLarge is nil, it streams to the client.
	// It runs on the shared loop.
	ClaimsLarge func(start []byte) bool

	// TrimContext, if set, edits the call stack of each error up to 4 MB. It runs on the shared loop.
	TrimContext func(stack string) string

	// Settings, if set, gives those to add to a client's start-up packet for a host, so that RESET ALL
	// and DISCARD ALL keep them. They are left out for an upstream that has refused them.
	Settings func(ctx context.Context, host string, port uint16) map[string]string

	// CertFile and KeyFile hold the PEM certificate chain and key shown to clients.
	// They are read again when they change.
	CertFile, KeyFile string

	// AllowPlaintext admits clients without TLS on a listener that is not loopback.
	AllowPlaintext bool

	// AllowUnchallenged admits logins for which the server asked no password, even
	// where it may have taken the proxy's address or system user for the client's.
	AllowUnchallenged bool

	// MaxConnections bounds the sessions. Cancel requests do not count.
	MaxConnections int

	// HandshakeTimeout bounds the time from connecting to being logged in.
	HandshakeTimeout time.Duration

	// MaxLoginBytes bounds each message of a client that has not logged in.
	MaxLoginBytes int

	// MaxStatementBytes is the inspection limit: longer Query, Parse and Bind
	// messages stream to the server unread.
	MaxStatementBytes int

	// MaxTempBytes bounds the temporary files of all sessions. They hold the rows above
	// 1 MB that the handler may edit.
	MaxTempBytes int64

	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

func (c Config) withDefaults() (Config, error) {
	switch {
	case c.Upstream == nil:
		return c, errors.New("no upstream server is configured")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return c, errors.New("a TLS certificate and its key must be given together")
	case c.MaxConnections < 0 || c.HandshakeTimeout < 0 || c.MaxLoginBytes < 0 || c.MaxStatementBytes < 0 || c.MaxTempBytes < 0:
		return c, errors.New("limits on connections, handshake time and sizes must not be negative")
	}
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.HandshakeTimeout = cmp.Or(c.HandshakeTimeout, DefaultHandshakeTimeout)
	c.MaxLoginBytes = cmp.Or(c.MaxLoginBytes, DefaultMaxLoginBytes)
	c.MaxStatementBytes = cmp.Or(c.MaxStatementBytes, DefaultMaxStatementBytes)
	c.MaxTempBytes = cmp.Or(c.MaxTempBytes, DefaultMaxTempBytes)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c, nil
}
