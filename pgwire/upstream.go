package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// chosenHostLifetime is how long the answer to target_session_attrs is trusted.
const chosenHostLifetime = time.Second

// A host is one entry of the upstream's host list.
type host struct {
	name string
	port uint16

	// tls lists the ways to connect, in sslmode's order. Nil is plaintext.
	tls []*tls.Config

	refusesSettings atomic.Bool
}

// A route is one way to reach one address of a host.
type route struct {
	host             *host
	network, address string
	tls              *tls.Config
}

// upstream opens connections as libpq would, but with none of the URL's credentials.
type upstream struct {
	config *pgconn.Config
	hosts  []*host

	mu       sync.Mutex
	chosen   *host
	chosenAt time.Time
}

func newUpstream(config *pgconn.Config) *upstream {
	u := &upstream{config: config.Copy()}
	primary := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, entry := range append([]*pgconn.FallbackConfig{primary}, config.Fallbacks...) {
		h := u.find(entry.Host, entry.Port)
		if h == nil {
			h = &host{name: entry.Host, port: entry.Port}
			u.hosts = append(u.hosts, h)
		}
		anonymous := entry.TLSConfig.Clone()
		if anonymous != nil {
			// A resumed session would also carry the client certificate's identity.
			anonymous.Certificates, anonymous.GetClientCertificate, anonymous.ClientSessionCache = nil, nil, nil
		}
		h.tls = append(h.tls, anonymous)
	}
	return u
}

func (u *upstream) find(name string, port uint16) *host {
	for _, h := range u.hosts {
		if h.name == name && h.port == port {
			return h
		}
	}
	return nil
}

// eligible returns the hosts that a client may be sent to. A relayed login cannot be
// repeated on the next host, so target_session_attrs is checked on a connection of
// the proxy's own.
func (u *upstream) eligible(ctx context.Context) ([]*host, error) {
	if u.config.ValidateConnect == nil {
		return u.hosts, nil
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.chosenAt) > chosenHostLifetime {
		conn, err := pgconn.ConnectConfig(ctx, u.config)
		if err != nil {
			return nil, err
		}
		info := conn.ConnectionInfo()
		_ = conn.Close(ctx)
		chosen := u.find(info.Host, info.Port)
		if chosen == nil {
			return nil, fmt.Errorf("host %s port %d is not in the upstream's list", info.Host, info.Port)
		}
		u.chosen, u.chosenAt = chosen, time.Now()
	}
	return []*host{u.chosen}, nil
}

// routes resolves a host.
func (u *upstream) routes(ctx context.Context, h *host) ([]route, error) {
	addresses := []string{h.name}
	if !filepath.IsAbs(h.name) {
		var err error
		addresses, err = u.config.LookupFunc(ctx, h.name)
		if err != nil {
			return nil, err
		}
	}
	var routes []route
	for _, address := range slices.Compact(addresses) {
		network, address := pgconn.NetworkAddress(address, h.port)
		for _, config := range h.tls {
			routes = append(routes, route{host: h, network: network, address: address, tls: config})
		}
	}
	return routes, nil
}

// attempt applies connect_timeout, which is for one route.
func (u *upstream) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	if u.config.ConnectTimeout > 0 {
		return context.WithTimeout(ctx, u.config.ConnectTimeout)
	}
	return context.WithCancel(ctx)
}

func (u *upstream) dial(ctx context.Context, r route) (*link, error) {
	conn, err := u.config.DialFunc(ctx, r.network, r.address)
	if err != nil {
		return nil, err
	}
	l := newLink(conn)
	if r.tls == nil {
		return l, nil
	}
	unwatch := l.watch(ctx)
	err = u.startTLS(ctx, l, r.tls)
	if !unwatch() {
		err = ctx.Err()
	}
	if err != nil {
		l.close()
		return nil, fmt.Errorf("TLS with %s: %w", r.address, err)
	}
	return l, nil
}

func (u *upstream) startTLS(ctx context.Context, l *link, config *tls.Config) error {
	if u.config.SSLNegotiation != "direct" {
		if err := l.send(encodePacket(codeSSL, nil)); err != nil {
			return err
		}
		var answer [1]byte
		if _, err := io.ReadFull(l, answer[:]); err != nil {
			return err
		}
		if answer[0] != 'S' {
			return errors.New("the server declined")
		}
	}
	l.tls = tls.Client(&l.socket, config)
	return l.tls.HandshakeContext(ctx)
}
