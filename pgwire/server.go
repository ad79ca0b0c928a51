package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sync/semaphore"

	"github.com/pgtags/pgtags/pgwire/eventloop"
)

// ErrNeedsTLS is Serve's error for a listener on which no client could be admitted.
var ErrNeedsTLS = errors.New("listening beyond loopback needs a TLS certificate and key, or plaintext to be allowed")

const (
	// finalErrorTimeout is how long a client gets to take the error that ends its connection.
	finalErrorTimeout = time.Second

	acceptRetryDelay = 50 * time.Millisecond

	// coresPerLoop leaves most cores to the handler, and to a server on the same machine.
	coresPerLoop = 2
)

// A Server is the proxy. It is safe for concurrent use.
type Server struct {
	config   Config
	tls      *tls.Config // nil without a certificate
	upstream *upstream
	metrics  *metrics
	loops    []*eventloop.Loop
	ident    identWatch

	// All sessions share these bytes, for large rows on disk and large notices in memory.
	tempRoom, claimRoom *semaphore.Weighted

	shutdown        chan struct{} // closed when Shutdown begins
	handshakes      context.Context
	abortHandshakes context.CancelFunc
	handshakesOpen  sync.WaitGroup
	sessionsOpen    sync.WaitGroup // from admit to release
	closeLoops      sync.Once

	mu        sync.Mutex
	listeners []net.Listener
	admitted  int // sessions, logged in or not
	started   int // sessions so far
	sessions  map[*session]struct{}
	byKey     map[string]*session
	phase     phase
}

type phase int

const (
	serving phase = iota
	draining
	stopped
)

// NewServer checks a configuration and loads its certificate. It does not contact the
// upstream server. Shutdown frees what it holds.
func NewServer(config Config) (*Server, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &Server{
		config:    config,
		shutdown:  make(chan struct{}),
		upstream:  newUpstream(config.Upstream),
		tempRoom:  semaphore.NewWeighted(config.MaxTempBytes),
		claimRoom: semaphore.NewWeighted(maxClaimBytes),
		ident:     identWatch{port: identPort},
		sessions:  map[*session]struct{}{},
		byKey:     map[string]*session{},
	}
	if config.CertFile != "" {
		s.tls, err = newClientFacingTLS(config.CertFile, config.KeyFile, config.Logger)
		if err != nil {
			return nil, err
		}
	}
	s.metrics, err = newMetrics(config.Metrics)
	if err != nil {
		return nil, err
	}
	for range max(1, runtime.GOMAXPROCS(0)/coresPerLoop) {
		loop, err := eventloop.New()
		if err != nil {
			s.stopLoops()
			return nil, err
		}
		s.loops = append(s.loops, loop)
	}
	s.handshakes, s.abortHandshakes = context.WithCancel(context.Background())
	return s, nil
}

// Serve accepts clients, and returns nil when Shutdown begins. The listener stays open
// for cancel requests until Shutdown ends. If Serve fails, it closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	exposed := !isLocal(listener.Addr())
	if exposed && s.tls == nil && !s.config.AllowPlaintext {
		_ = listener.Close()
		return ErrNeedsTLS
	}
	result := make(chan error, 1)
	go func() { result <- s.accept(listener, exposed) }()
	select {
	case err := <-result:
		return err
	case <-s.shutdown:
		return nil
	}
}

func (s *Server) accept(listener net.Listener, exposed bool) error {
	defer listener.Close()
	if !s.unlessStopped(func() { s.listeners = append(s.listeners, listener) }) {
		return nil
	}
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			if !s.unlessStopped(func() { s.handshakesOpen.Add(1) }) {
				_ = conn.Close()
				return nil
			}
			go s.handle(conn, exposed)
		case !s.unlessStopped(func() {}):
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accept: %w", err)
		default:
			// Most likely out of descriptors, which passes when a session ends.
			s.config.Logger.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		}
	}
}

func isLocal(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback() || address.Network() == "unix"
}

// unlessStopped calls change under the lock, unless Shutdown has closed the listeners.
func (s *Server) unlessStopped(change func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != stopped {
		change()
	}
	return s.phase != stopped
}

// admit takes one of the MaxConnections places.
func (s *Server) admit() (*eventloop.Loop, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.phase != serving:
		return nil, &fatalError{code: pgerrcode.CannotConnectNow, message: "pgtags is shutting down"}
	case s.admitted >= s.config.MaxConnections:
		return nil, &fatalError{
			code:    pgerrcode.TooManyConnections,
			message: fmt.Sprintf("pgtags already has its limit of %d connections", s.config.MaxConnections),
			hint:    "Close some, or raise --max-connections.",
		}
	}
	s.sessionsOpen.Add(1)
	s.admitted++
	s.started++
	s.metrics.open.Inc()
	return s.loops[s.started%len(s.loops)], nil
}

// register makes a session that has logged in known to cancel requests and to Shutdown.
func (s *Server) register(session *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[session] = struct{}{}
	s.byKey[string(session.key)] = session
	s.metrics.sessions.Inc()
	switch s.phase {
	case serving:
	case draining:
		session.drain()
	case stopped:
		session.interrupt()
	}
}

// release frees an admitted session's place. It is the last act of its connection.
func (s *Server) release(session *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admitted--
	s.metrics.open.Dec()
	delete(s.sessions, session)
	if s.byKey[string(session.key)] == session {
		delete(s.byKey, string(session.key))
	}
	s.sessionsOpen.Done()
}

// report logs why a connection ended. A client that merely left is logged at level debug.
func (s *Server) report(log *slog.Logger, event string, err error) {
	var fatal *fatalError
	if !errors.As(err, &fatal) {
		log.Debug(event, "error", err)
		return
	}
	s.metrics.errors.WithLabelValues(fatal.code).Inc()
	level := slog.LevelWarn
	switch fatal.code {
	case pgerrcode.AdminShutdown:
		level = slog.LevelDebug
	case pgerrcode.InternalError:
		level = slog.LevelError
	}
	log.Log(context.Background(), level, event, "sqlstate", fatal.code, "error", err)
}
