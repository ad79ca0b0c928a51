package pgwire

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Shutdown refuses new logins, and ends each session with error 57P01 once it is
// between transactions. Cancel requests work until the last has ended. When ctx ends
// first, Shutdown cancels the running statements, ends the remaining sessions, and
// returns ctx's error. Either way every Handler is closed when it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	for _, session := range s.enter(draining) {
		session.drain()
	}
	drained := make(chan struct{})
	go func() {
		s.sessionsOpen.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
	}

	remaining := s.enter(stopped)
	s.abortHandshakes()
	s.interrupt(context.WithoutCancel(ctx), remaining, drained)
	s.handshakesOpen.Wait()
	s.stopLoops()
	if len(remaining) == 0 {
		return nil
	}
	s.config.Logger.Warn("shutdown deadline ended sessions that were still working", "sessions", len(remaining))
	return ctx.Err()
}

// interrupt ends sessions at once, and returns when drained is closed.
func (s *Server) interrupt(ctx context.Context, sessions []*session, drained <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, finalErrorTimeout)
	defer cancel()
	var cancels sync.WaitGroup
	for _, session := range sessions {
		session.interrupt()
		// A busy backend would not notice the closed socket until its statement ended.
		cancels.Go(func() {
			s.containAndLog(session.log, undeliveredCancel, func() { s.sendCancel(ctx, []route{session.route}, session.key) })
		})
	}
	cancels.Wait()
	select {
	case <-drained:
	case <-ctx.Done():
		for _, session := range s.enter(stopped) {
			session.client.socket.transport.Abort()
		}
		<-drained
	}
}

// enter moves to a phase of shutdown, and returns the sessions that have logged in.
func (s *Server) enter(next phase) []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase == serving {
		close(s.shutdown)
	}
	s.phase = max(s.phase, next)
	if s.phase == stopped {
		for _, listener := range s.listeners {
			_ = listener.Close()
		}
	}
	return slices.Collect(maps.Keys(s.sessions))
}

func (s *Server) stopLoops() {
	s.closeLoops.Do(func() {
		for _, loop := range s.loops {
			loop.Close()
		}
	})
}
