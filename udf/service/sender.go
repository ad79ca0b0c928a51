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

func (c *sender) signal() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *sender) join(client Client) *Caller {
	c.mu.Lock()
	defer c.mu.Unlock()
	caller := &Caller{sender: c, client: client}
	c.callers[caller] = true
	return caller
}

func (c *sender) leave(caller *Caller) {
	c.queue(caller, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.callers, caller)
	c.leftAt = time.Now()
	if c.lastCaller == caller {
		c.lastCaller = nil
	}
}

func (c *sender) queue(caller *Caller, delivery *protocol.Delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	caller.working.Store(false)
	// A reply that is partly sent must be finished, to open its gates. That is quick, since nobody reads it.
	if caller.reply != nil && caller.reply.sent == 0 {
		c.replies = slices.DeleteFunc(c.replies, func(r *reply) bool { return r == caller.reply })
	}
	caller.reply = nil
	if delivery != nil {
		caller.reply = &reply{caller: caller, delivery: delivery, queued: time.Now()}
		c.replies = append(c.replies, caller.reply)
		if c.lastCaller != nil && c.lastCaller != caller {
			c.callerChangedAt = caller.reply.queued
		}
		c.lastCaller = caller
	} else if caller.gate != 0 {
		c.unusedGates, caller.gate = append(c.unusedGates, caller.gate), 0
	}
	if len(c.replies)+len(c.unusedGates) > 0 {
		c.signal()
	}
}

func (c *sender) wantKeys() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.keysRead == nil {
		c.keysRead = make(chan struct{})
	}
	c.signal()
	return c.keysRead
}

func (c *sender) admit() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.admitting = true
	if c.clientsMayPass {
		return nil
	}
	if c.admitted == nil {
		admitted := make(chan struct{})
		c.admitted = admitted
		time.AfterFunc(admitTimeout, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.admitted == admitted {
				c.letClientsPassLocked()
			}
		})
		c.signal()
	}
	return c.admitted
}

func (c *sender) letClientsPassLocked() {
	c.clientsMayPass = true
	if c.admitted != nil {
		close(c.admitted)
		c.admitted = nil
	}
}

func (c *sender) run() {
	defer c.disconnect()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-c.server.ctx.Done():
			return
		case <-c.wake:
		case <-ticker.C:
			if c.unneeded() && c.server.retire(c) {
				return
			}
			err = panics.Catch(c.tick)
		}
		if err == nil {
			err = panics.Catch(c.work)
		}
		if err != nil {
			c.fail(err)
		}
	}
}

func (c *sender) unneeded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.callers) == 0 && time.Since(c.leftAt) > lingerTime
}

// tick tells waiting functions whether the proxy is busy, and gives up a backend or a connection that no client needs.
func (c *sender) tick() error {
	isShared, ctx := c.server.isShared(), c.server.ctx
	c.mu.Lock()
	c.replies = slices.DeleteFunc(c.replies, func(r *reply) bool { return c.conn == nil && time.Since(r.queued) > 2*keysTimeout })
	active, sending := c.admitting, len(c.replies) > 0
	busy := sending && time.Since(c.replies[0].queued) > tickInterval
	for caller := range c.callers {
		stalled := caller.client.Stalled()
		busy = busy || caller.working.Load() || stalled && caller.wasStalled
		caller.wasStalled = stalled
		active = active || isShared && !caller.client.Idle()
	}
	quiet := !sending && !busy && time.Since(c.usedAt) > tickInterval
	c.admitting, c.clientsMayPass = false, c.clientsMayPass && !quiet
	hasClients := len(c.callers) > 0
	c.mu.Unlock()

	// The upstream's own database has a connection before its first call, so that a full server still has one.
	c.wanted = active || busy || hasClients && !isShared && c.database == c.server.upstream.Database
	switch {
	case c.conn == nil:
		return nil
	case c.conn.holding && quiet:
		c.conn.busy = false
		return c.conn.releaseBackend(ctx, active)
	case c.conn.holding || !c.conn.shared && (busy || c.conn.busy):
		c.conn.busy = busy
		return c.conn.renew(ctx)
	case !c.wanted && time.Since(c.usedAt) > maxSpareIdleTime && c.server.connections.Load() > c.server.maxIdle:
		c.disconnect()
	}
	return nil
}

// work does one round of what is waiting, and connects if it must.
func (c *sender) work() error {
	c.mu.Lock()
	called := len(c.replies) > 0 || c.keysRead != nil
	needed := called || c.wanted || c.admitted != nil || len(c.unusedGates) > 0
	c.mu.Unlock()
	if !needed {
		return nil
	}
	if c.conn == nil && time.Since(c.failedAt) < c.retryDelay(called) {
		c.letClientsPass()
		return nil
	}
	if err := c.connect(called); err != nil {
		return err
	}
	c.letClientsPass()
	if err := c.readKeys(); err != nil {
		return err
	}
	return c.send()
}

// retryDelay is the time from a failure to the next attempt to connect. It is short behind a pooler even
// if nothing has called, since there a function calls only once it sees the connection.
func (c *sender) retryDelay(called bool) time.Duration {
	failure := c.failure.Load()
	switch {
	case called:
		return retryPause
	case !c.server.isShared():
		return connectTimeout
	case failure != nil && errors.Is(*failure, ErrOlderSchema):
		return lingerTime
	}
	return retryPause
}

func (c *sender) letClientsPass() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.letClientsPassLocked()
}

func (c *sender) connect(called bool) (err error) {
	switch {
	case c.conn == nil:
		c.conn, err = c.server.open(c.server.ctx, c.database, called)
		if err == nil {
			c.server.connections.Add(1)
			c.openedAt, c.usedAt = time.Now(), time.Now()
			c.keys.Store(nil) // the database may be another of the same name
			c.report(nil)
		}
	case c.conn.shared && !c.conn.holding:
		err = c.conn.renew(c.server.ctx)
		c.usedAt = time.Now()
	}
	return err
}

func (c *sender) readKeys() error {
	c.mu.Lock()
	read := c.keysRead
	c.mu.Unlock()
	if read == nil {
		return nil
	}
	keys, err := c.conn.readKeys(c.server.ctx)
	if c.conn.IsClosed() {
		return err // the next connection tries again
	}
	c.report(err)
	c.keys.Store(keys)
	c.mu.Lock()
	c.keysRead = nil
	c.mu.Unlock()
	close(read)
	if c.conn.TxStatus() == 'E' {
		return c.conn.renew(c.server.ctx)
	}
	return nil
}

// send shows one burst of frames.
func (c *sender) send() error {
	b := c.takeBurst()
	if len(b.statements) == 0 {
		return nil
	}
	failed, err := c.conn.show(b.statements)
	c.usedAt = time.Now()
	if err == nil {
		c.finish(b)
		return nil
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Code != pgerrcode.LockNotAvailable {
		return err
	}
	c.logger.Warn("a function did not read its reply in time")
	c.answered.Store(nil)
	c.restartReplies(b.readers[failed])
	return c.conn.recoverFrom(c.server.ctx)
}

// fail drops the connection. If that had worked for a while, the next is made at once, and otherwise after retryDelay.
func (c *sender) fail(err error) {
	if c.server.ctx.Err() != nil {
		return
	}
	hadWorked := c.conn != nil && time.Since(c.openedAt) > retryPause
	c.disconnect()
	if hadWorked {
		c.logger.Info("lost a service connection", "error", err)
		c.signal()
		return
	}
	c.failedAt = time.Now()
	c.report(err)
	c.letClientsPass()
}

// report notes why calls cannot be answered, or that they can, and logs each change.
func (c *sender) report(err error) {
	var next *error
	if err != nil {
		next = &err
	}
	last := c.failure.Swap(next)
	switch {
	case errors.Is(err, ErrOlderSchema): // not worth a warning, since most databases have no schema pgtags
	case err != nil && (last == nil || (*last).Error() != err.Error()):
		c.logger.Warn("calls cannot be answered", "error", err)
	case err == nil && last != nil:
		c.logger.Info("calls can be answered again")
	}
}

func (c *sender) disconnect() {
	if c.conn == nil {
		return
	}
	disconnect(c.conn.PgConn)
	c.conn = nil
	c.server.connections.Add(-1)
	c.restartReplies(nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clientsMayPass = false
}
