package pgwire

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Shutdown stops accepting clients, and ends each session with error 57P01 once it is
// between transactions. When ctx ends first, it cancels the running statements, ends
// the remaining sessions, and returns ctx's error. Either way every Handler is closed
// when it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.stopPollers()
	defer s.abortHandshakes()
	for _, session := range s.enter(draining) {
		session.drain()
	}
	done := make(chan struct{})
	go func() {
		s.connections.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
	}

	remaining := s.enter(interrupted)
	s.abortHandshakes()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	var cancels sync.WaitGroup
	for _, session := range remaining {
		session.interrupt()
		// A busy backend would not notice the closed socket until its statement ended.
		cancels.Go(func() { s.sendCancel(grace, []route{session.route}, session.key) })
	}
	cancels.Wait()
	select {
	case <-done:
	case <-grace.Done():
		for _, session := range s.enter(interrupted) {
			session.client.socket.transport.abort()
		}
		<-done
	}
	if len(remaining) == 0 {
		return nil
	}
	s.config.Logger.Warn("shutdown deadline ended sessions that were still working", "sessions", len(remaining))
	return ctx.Err()
}

// enter moves to a phase of shutdown, and returns the sessions that have logged in.
func (s *Server) enter(next phase) []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase = max(s.phase, next)
	for _, listener := range s.listeners {
		_ = listener.Close()
	}
	s.listeners = nil
	return slices.Collect(maps.Keys(s.sessions))
}

func (s *Server) stopPollers() {
	s.closePollers.Do(func() {
		for _, p := range s.pollers {
			p.close()
		}
	})
}
