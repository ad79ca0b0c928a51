package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/udf/protocol"
)

// patience is how long a request waits for a service connection. Its function gives up soon after.
const patience = 2500 * time.Millisecond

// A Client is a session, as far as its service connection must know it. Its methods may be called at any time.
type Client interface {
	// Idle is true outside a transaction, with no request outstanding.
	Idle() bool
	// Stalled is true while the proxy waits for the client to read, and so sees no request of its backend.
	Stalled() bool
}

// A Caller is one session's share of its database's service connection. Only Keys blocks.
type Caller struct {
	courier *courier
	client  Client
	// working is set from a request until its reply is queued.
	working atomic.Bool

	// courier.mu guards the rest. gate is the one held for the backend's next request, or 0.
	gate  int64
	reply *reply
	// wasStalled is what the last tick saw.
	wasStalled bool
}

// A reply is a delivery on its way.
type reply struct {
	caller   *Caller
	delivery *protocol.Delivery
	queued   time.Time
	// sent counts its pieces so far, and strikes the times that its reader may have kept a frame waiting.
	sent, strikes int
}

// Admit is for the start of each transaction. Unless it gives nil, the client must wait until the channel is closed.
func (c *Caller) Admit() <-chan struct{} {
	if !c.courier.server.isShared() {
		return nil
	}
	return c.courier.admit()
}

// Begin says that a request has come. Send or Refuse must follow.
func (c *Caller) Begin() { c.working.Store(true) }

// Keys gives the database's keys, or nil if they have not been read.
func (c *Caller) Keys() *protocol.Keys { return c.courier.keys.Load() }

// ReadKeys reads them anew, and gives nil if it cannot.
func (c *Caller) ReadKeys(ctx context.Context) *protocol.Keys {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-c.courier.wantKeys():
		return c.Keys()
	case <-ctx.Done():
		return nil
	}
}

// Send queues a reply, in place of any that the backend no longer waits for.
func (c *Caller) Send(delivery protocol.Delivery) { c.courier.queue(c, &delivery) }

// Refuse leaves a request unanswered, so that its function gives up.
func (c *Caller) Refuse() { c.courier.queue(c, nil) }

// Fault says why the database's calls have lately gone unanswered, or is nil.
func (c *Caller) Fault() *UnavailableError {
	failure := c.courier.failure.Load()
	if failure == nil {
		return nil
	}
	if fault, ok := errors.AsType[*UnavailableError](*failure); ok {
		return fault
	}
	// Other errors may name hosts.
	fault := &UnavailableError{"its service connection to this database has failed", "See the proxy's log."}
	if refusal, ok := errors.AsType[*pgconn.PgError](*failure); ok {
		fault.Message += ": " + refusal.Message
	}
	return fault
}

// AnsweredWithin reports whether a function of the database has lately read a reply, with no fault since.
func (c *Caller) AnsweredWithin(d time.Duration) bool {
	last := c.courier.answered.Load()
	return last != nil && time.Since(*last) < d && c.Fault() == nil
}

// Close ends the caller.
func (c *Caller) Close() { c.courier.leave(c) }
