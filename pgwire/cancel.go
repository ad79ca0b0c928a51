package pgwire

import (
	"context"
	"errors"
	"io"
	"sync"
)

// maxCancelKeySize is a process ID and the longest secret of protocol 3.2.
const maxCancelKeySize = 4 + 256

const undeliveredCancel = "cancel request not delivered"

// forwardCancel passes a cancel request on. Clients hold the server's own keys, so a
// key that is not known here may be from another proxy, and goes to every host.
//
// It returns when the server has closed the connection. Clients wait for that, and so
// know that the cancel cannot hit their next statement.
func (s *Server) forwardCancel(ctx context.Context, key []byte) {
	s.metrics.cancels.Inc()
	if len(key) > maxCancelKeySize {
		return
	}
	s.mu.Lock()
	session := s.byKey[string(key)]
	s.mu.Unlock()
	if session != nil {
		running := session.ledger.running()
		session.cancelled.Store(running.kind != 0)
		if running.kind == 0 || running.hidden {
			session.cancelMissed.Store(true)
		}
		s.sendCancel(ctx, []route{session.route}, key)
		return
	}
	var hosts sync.WaitGroup
	for _, h := range s.upstream.hosts {
		hosts.Go(func() {
			s.containAndLog(s.config.Logger, undeliveredCancel, func() {
				routes, _ := s.upstream.routes(ctx, h)
				s.sendCancel(ctx, routes, key)
			})
		})
	}
	hosts.Wait()
}

// cancelOffered fails the statement that the handler was rewriting, if a cancel request came meanwhile.
// The server ignored that request, since it was idle. The error is raised in the server, so that the
// transaction fails and a pipeline is skipped as usual.
func (s *session) cancelOffered() {
	if s.cancelMissed.Load() {
		s.Probe(s.ctx, "DO $$BEGIN RAISE query_canceled USING MESSAGE = 'canceling statement due to user request'; END$$")
	}
}

// sendCancel uses the first route that works.
func (s *Server) sendCancel(ctx context.Context, routes []route, key []byte) {
	var failures []error
	for _, r := range routes {
		err := s.upstream.cancel(ctx, r, key)
		if err == nil {
			return
		}
		failures = append(failures, err)
	}
	s.config.Logger.Warn(undeliveredCancel, "error", errors.Join(failures...))
}

func (u *upstream) cancel(ctx context.Context, r route, key []byte) error {
	ctx, stop := u.attempt(ctx)
	defer stop()
	l, err := u.dial(ctx, r)
	if err != nil {
		return err
	}
	defer l.close()
	defer l.watch(ctx)()
	if err := l.send(encodePacket(codeCancel, key)); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, l)
	return nil
}
