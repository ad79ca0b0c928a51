package pgwire

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/pgwire/eventloop"
)

// A session relays one client's connection with two tasks, one for each direction.
//
//   - Only the request task writes to the server, and only the reply task to the
//     client, so neither direction can hold up the other.
//   - The end of the requests is passed on as a half-close. The session ends with
//     the replies, so whatever the server still had to say is delivered.
//   - The task that stops last frees everything.
type session struct {
	server *Server
	log    *slog.Logger
	ctx    context.Context
	cancel context.CancelFunc

	client, upstream       *link
	route                  route
	database               string
	key                    []byte // the body of BackendKeyData
	requests, replies      *stream
	requestTask, replyTask eventloop.Task
	running                atomic.Int32 // tasks
	handler                Handler

	ledger     ledger
	offered    offer    // belongs to the request task
	probed     bool     // since the last Sync or Query; belongs to the request task
	prepared   prepared // belongs to the reply task
	probe      atomic.Pointer[probe]
	rewritten  atomic.Bool
	pipelining atomic.Bool // the client has executed a statement that awaits its Sync
	cancelled  atomic.Bool // a cancel request has been forwarded since the last ReadyForQuery
	// cancelMissed says that a cancel request has found no statement of the client's at the server.
	cancelMissed atomic.Bool

	mu         sync.Mutex
	parameters map[string]string
	ending     bool
	finalError *fatalError // what the client is told at the end, if anything
}

// Database implements Session.
func (s *session) Database() string { return s.database }

// Server implements Session.
func (s *session) Server() (host string, port uint16) { return s.route.host.name, s.route.host.port }

// Idle implements Session.
func (s *session) Idle() bool { return s.ledger.idle() }

// Stalled implements Session.
func (s *session) Stalled() bool { return s.client.sending.Load() }

func (s *session) backendPID() uint32 { return (&decoder{rest: s.key}).uint32() }

// Parameter implements Session.
func (s *session) Parameter(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.parameters[name]
}

func (s *session) setParameter(status []byte) {
	d := decoder{rest: status}
	name, value := string(d.text()), string(d.text())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parameters[name] = value
}

// attach readies a session that has logged in for start.
func (s *session) attach(loop *eventloop.Loop) error {
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if s.server.config.NewHandler != nil {
		s.handler = s.server.config.NewHandler(s)
	}
	if !isPlainSocket(s.client) || !isPlainSocket(s.upstream) {
		return nil
	}
	if err := s.upstream.adopt(loop, &s.replyTask, &s.requestTask); err != nil {
		return err
	}
	return s.client.adopt(loop, &s.requestTask, &s.replyTask)
}

func isPlainSocket(l *link) bool {
	switch l.socket.Conn.(type) {
	case *net.TCPConn, *net.UnixConn:
		return true
	default:
		return false
	}
}

func (s *session) start() {
	s.running.Store(2)
	s.requestTask.Start(func() { s.runTask(&s.requestTask, s.relayRequests, s.endRequests) })
	s.replyTask.Start(func() { s.runTask(&s.replyTask, s.relayReplies, s.endReplies) })
}

func (s *session) runTask(t *eventloop.Task, relay func() error, end func(error)) {
	err := s.server.contain(relay)
	t.Block(func() { s.endTask(end, err) })
}

func (s *session) endTask(end func(error), err error) {
	if !s.server.containAndLog(s.log, "session not ended cleanly", func() { end(err) }) {
		s.interrupt()
		s.client.socket.transport.Abort()
	}
	if s.running.Add(-1) == 0 {
		s.free()
		s.log.Debug("session closed")
		s.server.release(s)
	}
}

func (s *session) endRequests(err error) {
	var fatal *fatalError
	var unwritten *writeError
	switch {
	case errors.As(err, &fatal):
		s.end(fatal)
		_ = s.requests.flush()
	case !errors.As(err, &unwritten):
		s.end(nil) // The client has left.
	}
	s.upstream.closeWrite()
}

func (s *session) endReplies(err error) {
	reason := errServerLost
	var unwritten *writeError
	if errors.As(err, &unwritten) {
		reason = nil
	}
	errors.As(err, &reason)
	s.end(reason)
	finalError := s.finalError // No longer changes.
	s.cancel()
	s.upstream.socket.transport.Abort()
	if finalError != nil {
		s.server.report(s.log, "session ended", finalError)
		// In the middle of a message, more bytes would pass for its content.
		if s.replies.owed == 0 {
			s.replies.insert(finalError.encode())
		}
	}
	if unwritten == nil && s.replies.flush() == nil {
		s.client.closeWrite()
	}
	s.client.socket.transport.Abort()
}

// end records why the session is ending, unless a reason is recorded already. With nil, the client
// gets no error from the proxy.
func (s *session) end(reason *fatalError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ending {
		s.ending, s.finalError = true, reason
	}
}

// drain ends the session once it is between transactions.
func (s *session) drain() {
	if s.ledger.drain() {
		s.closeIdle()
	}
}

func (s *session) closeIdle() {
	s.end(errShutdown)
	s.client.socket.transport.StopReading()
}

// interrupt ends the session now, with an error if the client is reading.
func (s *session) interrupt() {
	s.end(errShutdown)
	s.cancel()
	s.upstream.socket.transport.Abort()
}

func (s *session) free() {
	s.client.close()
	if s.upstream != nil {
		s.upstream.close()
	}
	s.server.containAndLog(s.log, "handler not closed", s.handler.Close)
}

// contain turns a panic into an error, so that it costs one connection.
func (s *Server) contain(work func() error) error {
	err := panics.Catch(work)
	if _, panicked := errors.AsType[*panics.Error](err); panicked {
		s.metrics.panics.Inc()
		return internalError(err)
	}
	return err
}

// containAndLog is contain for work that has no client to tell. It reports whether work returned.
func (s *Server) containAndLog(log *slog.Logger, event string, work func()) bool {
	err := s.contain(func() error {
		work()
		return nil
	})
	if err != nil {
		s.report(log, event, err)
	}
	return err == nil
}

type noHandler struct{}

func (noHandler) Admit() <-chan struct{}                   { return nil }
func (noHandler) Amend(string) *Notice                     { return nil }
func (noHandler) Rewrite(context.Context, []byte) *Rewrite { return nil }
func (noHandler) Rows(context.Context, Rows) error         { return nil }
func (noHandler) Claim(context.Context, []byte) bool       { return false }
func (noHandler) Finish([]byte) []Notice                   { return nil }
func (noHandler) Ready(byte)                               {}
func (noHandler) Close()                                   {}
