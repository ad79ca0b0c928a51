// Package proxy assembles the function engine and the wire server into the
// running product. The commands and the end-to-end tests all start it here.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/device"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/udf"
)

// Config describes a proxy.
type Config struct {
	// Upstream is the server to relay to, and the login of the service connections.
	Upstream *pgx.ConnConfig

	// Listen is a host:port. Port 0 takes a free one.
	Listen string

	// Device is where models run, unless Engine.Open is set.
	Device device.Choice

	// Logger and Metrics may be nil.
	Logger  *slog.Logger
	Metrics prometheus.Registerer

	// Wire and Engine carry TLS options, limits, the trainer and any model file. Start fills in the rest of them.
	Wire   pgwire.Config
	Engine udf.Config
}

// A Proxy is serving clients. It is safe for concurrent use.
type Proxy struct {
	engine *udf.Engine
	server *pgwire.Server
	addr   string

	// serveErr is set once done is closed.
	done     chan struct{}
	serveErr error
}

// Start connects to the upstream server and begins to serve. The context bounds only the start.
func Start(ctx context.Context, config Config) (_ *Proxy, err error) {
	functions, wire := config.Engine, config.Wire
	functions.Upstream, functions.Logger, functions.Metrics = &config.Upstream.Config, config.Logger, config.Metrics
	wire.Upstream, wire.Logger, wire.Metrics = &config.Upstream.Config, config.Logger, config.Metrics
	if functions.Open == nil {
		functions.Open = func(m *model.Model) (model.Scorer, error) {
			return device.Open(m, config.Device, cmp.Or(config.Logger, slog.Default()))
		}
	}

	p := &Proxy{done: make(chan struct{})}
	p.engine, err = udf.New(ctx, functions)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.engine.Close()
		}
	}()
	p.engine.Attach(&wire)
	p.server, err = pgwire.NewServer(wire)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return nil, errors.Join(err, p.server.Shutdown(ctx))
	}
	if err := p.serve(listener); err != nil {
		return nil, errors.Join(err, p.server.Shutdown(ctx))
	}
	return p, nil
}

// serve returns once the server has either refused the listener or begun to accept from it.
func (p *Proxy) serve(listener net.Listener) error {
	p.addr = listener.Addr().String()
	accepting := make(chan struct{})
	go func() {
		defer close(p.done)
		p.serveErr = p.server.Serve(watchedListener{listener, sync.OnceFunc(func() { close(accepting) })})
	}()
	select {
	case <-accepting:
		return nil
	case <-p.done:
		return p.serveErr
	}
}

type watchedListener struct {
	net.Listener
	onAccept func()
}

func (l watchedListener) Accept() (net.Conn, error) {
	l.onAccept()
	return l.Listener.Accept()
}

// Addr is the host:port that clients connect to.
func (p *Proxy) Addr() string {
	return p.addr
}

// Device says where the models run.
func (p *Proxy) Device() string {
	return p.engine.Device()
}

// Ping reports whether calls can be answered now.
func (p *Proxy) Ping(ctx context.Context) error {
	return p.engine.Ping(ctx)
}

// Done is closed when the proxy accepts no more clients. Shutdown gives the reason.
func (p *Proxy) Done() <-chan struct{} {
	return p.done
}

// Shutdown lets clients finish their transactions until the context ends, then disconnects
// the rest. It returns the error that stopped the proxy early, if any, or else the
// context's if clients were cut off.
func (p *Proxy) Shutdown(ctx context.Context) error {
	drainErr := p.server.Shutdown(ctx)
	<-p.done
	p.engine.Close()
	return cmp.Or(p.serveErr, drainErr)
}

// ClientURL is the upstream login as a libpq URL that leads through the proxy, without TLS.
func (p *Proxy) ClientURL(upstream *pgx.ConnConfig) string {
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(upstream.User, upstream.Password),
		Host:     p.addr,
		Path:     "/" + upstream.Database,
		RawQuery: "sslmode=disable",
	}
	return address.String()
}
