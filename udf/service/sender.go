package service

import (
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// tickInterval is well below the three seconds for which a function waits without a reply or a "busy" name.
	tickInterval = 250 * time.Millisecond
	// lingerTime is how long a connection outlasts its last client. DROP DATABASE waits five seconds for it to end.
	lingerTime = 2 * time.Second
	// admitTimeout bounds a client's wait for the service connection to get a pooler's backend.
	// By then the service connection is at least ahead of the client in the pooler's queue.
	admitTimeout = time.Second
	// maxSpareIdleTime is how long a connection may idle while its server has more than maxIdle.
	maxSpareIdleTime = 2 * time.Second
)

// A sender runs the service connection of one database, on one goroutine.
//
// Invariants:
//   - A caller has at most one reply queued, since its backend waits for each before it asks again.
//   - A gate is held exactly if it is a caller's gate, or lies between two pieces of a queued reply.
//     Every request is followed by the opening of its caller's gate, so no function waits for ever.
//   - After a failure no gate is held, and each reply starts again from its first piece.
//
// A pool of connections that each showed one frame until it was acknowledged was simpler. It took
// a round trip for each frame, and its waiters polled, at a cost that grew with the square of their number.
type sender struct {
	server   *Server
	database string
	logger   *slog.Logger
	wake     chan struct{}
	// maxWoken is how many backends one frame may wake at their gates. More than the server has
	// cores make its other queries wait. The proxy's own cores are the only hint of its size.
	maxWoken int

	keys     atomic.Pointer[protocol.Keys]
	failure  atomic.Pointer[error]
	answered atomic.Pointer[time.Time]

	mu      sync.Mutex
	callers map[*Caller]bool
	replies []*reply
	// unusedGates are still closed, but no reply will open them, since their callers left or were refused.
	unusedGates []int64
	// keysRead and admitted are nil unless someone waits for them to be closed.
	keysRead, admitted chan struct{}
	// admitting says that a client has begun a transaction since the last tick.
	admitting bool
	// clientsMayPass is set while a pooler's backend is held, or waiting for one would not help.
	clientsMayPass bool
	leftAt         time.Time
	// lastCaller queued the latest reply. callerChangedAt is when a reply last followed one for another caller.
	lastCaller      *Caller
	callerChangedAt time.Time

	// The goroutine owns the rest.
	conn                       *connection
	openedAt, failedAt, usedAt time.Time
	// wanted is set until the next tick, if a connection should be there even with nothing to send.
	wanted bool
}

func newSender(server *Server, database string) *sender {
	return &sender{
		server: server, database: database, logger: server.logger.With("database", database),
		wake: make(chan struct{}, 1), callers: map[*Caller]bool{}, maxWoken: min(runtime.GOMAXPROCS(0), runtime.NumCPU()),
	}
}

func (s *sender) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *sender) join(client Client) *Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	caller := &Caller{sender: s, client: client}
	s.callers[caller] = true
	return caller
}

func (s *sender) leave(caller *Caller) {
	s.queue(caller, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.callers, caller)
	s.leftAt = time.Now()
	if s.lastCaller == caller {
		s.lastCaller = nil
	}
}

func (s *sender) queue(caller *Caller, delivery *protocol.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	caller.working.Store(false)
	// A reply that is partly sent must be finished, to open its gates. That is quick, since nobody reads it.
	if caller.reply != nil && caller.reply.sent == 0 {
		s.replies = slices.DeleteFunc(s.replies, func(r *reply) bool { return r == caller.reply })
	}
	caller.reply = nil
	if delivery != nil {
		caller.reply = &reply{caller: caller, delivery: delivery, queued: time.Now()}
		s.replies = append(s.replies, caller.reply)
		if s.lastCaller != nil && s.lastCaller != caller {
			s.callerChangedAt = caller.reply.queued
		}
		s.lastCaller = caller
	} else if caller.gate != 0 {
		s.unusedGates, caller.gate = append(s.unusedGates, caller.gate), 0
	}
	if len(s.replies)+len(s.unusedGates) > 0 {
		s.signal()
	}
}

func (s *sender) wantKeys() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keysRead == nil {
		s.keysRead = make(chan struct{})
	}
	s.signal()
	return s.keysRead
}

func (s *sender) admit() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admitting = true
	if s.clientsMayPass {
		return nil
	}
	if s.admitted == nil {
		admitted := make(chan struct{})
		s.admitted = admitted
		time.AfterFunc(admitTimeout, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.admitted == admitted {
				s.letClientsPassLocked()
			}
		})
		s.signal()
	}
	return s.admitted
}

func (s *sender) letClientsPassLocked() {
	s.clientsMayPass = true
	if s.admitted != nil {
		close(s.admitted)
		s.admitted = nil
	}
}

func (s *sender) run() {
	defer s.disconnect()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-s.server.ctx.Done():
			return
		case <-s.wake:
		case <-ticker.C:
			if s.unneeded() && s.server.retire(s) {
				return
			}
			err = panics.Catch(s.tick)
		}
		if err == nil {
			err = panics.Catch(s.work)
		}
		if err != nil {
			s.fail(err)
		}
	}
}

func (s *sender) unneeded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.callers) == 0 && time.Since(s.leftAt) > lingerTime
}

// tick tells waiting functions whether the proxy is busy, and gives up a backend or a connection that no client needs.
func (s *sender) tick() error {
	isShared, ctx := s.server.isShared(), s.server.ctx
	s.mu.Lock()
	s.replies = slices.DeleteFunc(s.replies, func(r *reply) bool { return s.conn == nil && time.Since(r.queued) > 2*keysTimeout })
	active, sending := s.admitting, len(s.replies) > 0
	busy := sending && time.Since(s.replies[0].queued) > tickInterval
	for caller := range s.callers {
		stalled := caller.client.Stalled()
		busy = busy || caller.working.Load() || stalled && caller.wasStalled
		caller.wasStalled = stalled
		active = active || isShared && !caller.client.Idle()
	}
	quiet := !sending && !busy && time.Since(s.usedAt) > tickInterval
	s.admitting, s.clientsMayPass = false, s.clientsMayPass && !quiet
	hasClients := len(s.callers) > 0
	s.mu.Unlock()

	// The upstream's own database has a connection before its first call, so that a full server still has one.
	s.wanted = active || busy || hasClients && !isShared && s.database == s.server.upstream.Database
	switch {
	case s.conn == nil:
		return nil
	case s.conn.holding && quiet:
		s.conn.busy = false
		return s.conn.releaseBackend(ctx, active)
	case s.conn.holding || !s.conn.shared && (busy || s.conn.busy):
		s.conn.busy = busy
		return s.conn.renew(ctx)
	case !s.wanted && time.Since(s.usedAt) > maxSpareIdleTime && s.server.connections.Load() > s.server.maxIdle:
		s.disconnect()
	}
	return nil
}

// work does one round of what is waiting, and connects if it must.
func (s *sender) work() error {
	s.mu.Lock()
	called := len(s.replies) > 0 || s.keysRead != nil
	needed := called || s.wanted || s.admitted != nil || len(s.unusedGates) > 0
	s.mu.Unlock()
	if !needed {
		return nil
	}
	if s.conn == nil && time.Since(s.failedAt) < s.retryDelay(called) {
		s.letClientsPass()
		return nil
	}
	if err := s.connect(called); err != nil {
		return err
	}
	s.letClientsPass()
	if err := s.readKeys(); err != nil {
		return err
	}
	return s.send()
}

// retryDelay is the time from a failure to the next attempt to connect. It is short behind a pooler even
// if nothing has called, since there a function calls only once it sees the connection.
func (s *sender) retryDelay(called bool) time.Duration {
	failure := s.failure.Load()
	switch {
	case called:
		return retryPause
	case !s.server.isShared():
		return connectTimeout
	case failure != nil && errors.Is(*failure, ErrOlderSchema):
		return lingerTime
	}
	return retryPause
}

func (s *sender) letClientsPass() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letClientsPassLocked()
}

func (s *sender) connect(called bool) (err error) {
	switch {
	case s.conn == nil:
		s.conn, err = s.server.open(s.server.ctx, s.database, called)
		if err == nil {
			s.server.connections.Add(1)
			s.openedAt, s.usedAt = time.Now(), time.Now()
			s.keys.Store(nil) // the database may be another of the same name
			s.report(nil)
		}
	case s.conn.shared && !s.conn.holding:
		err = s.conn.renew(s.server.ctx)
		s.usedAt = time.Now()
	}
	return err
}

func (s *sender) readKeys() error {
	s.mu.Lock()
	read := s.keysRead
	s.mu.Unlock()
	if read == nil {
		return nil
	}
	keys, err := s.conn.readKeys(s.server.ctx)
	if s.conn.IsClosed() {
		return err // the next connection tries again
	}
	s.report(err)
	s.keys.Store(keys)
	s.mu.Lock()
	s.keysRead = nil
	s.mu.Unlock()
	close(read)
	if s.conn.TxStatus() == 'E' {
		return s.conn.renew(s.server.ctx)
	}
	return nil
}

// send shows one burst of frames.
func (s *sender) send() error {
	b := s.takeBurst()
	if len(b.statements) == 0 {
		return nil
	}
	failed, err := s.conn.show(b.statements)
	s.usedAt = time.Now()
	if err == nil {
		s.finish(b)
		return nil
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != pgerrcode.LockNotAvailable {
		return err
	}
	s.logger.Warn("a function did not read its reply in time")
	s.answered.Store(nil)
	s.restartReplies(b.readers[failed])
	return s.conn.recoverFrom(s.server.ctx)
}

// fail drops the connection. If that had worked for a while, the next is made at once, and otherwise after retryDelay.
func (s *sender) fail(err error) {
	if s.server.ctx.Err() != nil {
		return
	}
	hadWorked := s.conn != nil && time.Since(s.openedAt) > retryPause
	s.disconnect()
	if hadWorked {
		s.logger.Info("lost a service connection", "error", err)
		s.signal()
		return
	}
	s.failedAt = time.Now()
	s.report(err)
	s.letClientsPass()
}

// report notes why calls cannot be answered, or that they can, and logs each change.
func (s *sender) report(err error) {
	var next *error
	if err != nil {
		next = &err
	}
	last := s.failure.Swap(next)
	switch {
	case errors.Is(err, ErrOlderSchema): // not worth a warning, since most databases have no schema pgtags
	case err != nil && (last == nil || (*last).Error() != err.Error()):
		s.logger.Warn("calls cannot be answered", "error", err)
	case err == nil && last != nil:
		s.logger.Info("calls can be answered again")
	}
}

func (s *sender) disconnect() {
	if s.conn == nil {
		return
	}
	disconnect(s.conn.PgConn)
	s.conn = nil
	s.server.connections.Add(-1)
	s.restartReplies(nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clientsMayPass = false
}
