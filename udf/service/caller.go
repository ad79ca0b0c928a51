package service

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/udf/protocol"
)

// keysTimeout is how long a request waits for the service connection to read the keys. Its function gives up soon after.
const keysTimeout = 2500 * time.Millisecond

// A Client is what a service connection needs to know of a session. Its methods may be called from any goroutine.
type Client interface {
	// Idle is true outside a transaction, with no request outstanding.
	Idle() bool
	// Stalled is true while the proxy waits for the client to read, and so sees no request of its backend.
	Stalled() bool
}

// A Caller is one session's handle on its database's service connection. Only ReadKeys blocks.
type Caller struct {
	sender *sender
	client Client
	// working is set from a request until its reply is queued.
	working atomic.Bool

	// sender.mu guards the rest. gate is the one held for the backend's next request, or 0.
	gate  int64
	reply *reply
	// wasStalled is what the last tick saw.
	wasStalled bool
}

// A reply is a delivery that has been queued.
type reply struct {
	caller   *Caller
	delivery *protocol.Delivery
	queued   time.Time
	// sent counts the pieces sent so far, and timeouts the frames with one of them that were not read in time.
	sent, timeouts int
}

// Admit is called before each transaction. Unless it gives nil, the client must wait until the channel is
// closed, so that the service connection gets a pooler's backend first.
func (c *Caller) Admit() <-chan struct{} {
	if !c.sender.server.isShared() {
		return nil
	}
	return c.sender.admit()
}

// Begin says that a request has come. Send or Refuse must follow.
func (c *Caller) Begin() { c.working.Store(true) }

// Keys gives the database's keys, or nil if they have not been read.
func (c *Caller) Keys() *protocol.Keys { return c.sender.keys.Load() }

// ReadKeys reads them anew, and gives nil if it cannot.
func (c *Caller) ReadKeys(ctx context.Context) *protocol.Keys {
	ctx, cancel := context.WithTimeout(ctx, keysTimeout)
	defer cancel()
	select {
	case <-c.sender.wantKeys():
		return c.Keys()
	case <-ctx.Done():
		return nil
	}
}

// Send queues a reply, in place of any that the backend no longer waits for.
func (c *Caller) Send(delivery protocol.Delivery) { c.sender.queue(c, &delivery) }

// Refuse leaves a request unanswered, so that its function gives up.
func (c *Caller) Refuse() { c.sender.queue(c, nil) }

// Fault says why the database's calls have lately gone unanswered, or is nil.
func (c *Caller) Fault() *UnavailableError {
	failure := c.sender.failure.Load()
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
	last := c.sender.answered.Load()
	return last != nil && time.Since(*last) < d && c.Fault() == nil
}

// Close ends the caller.
func (c *Caller) Close() { c.sender.leave(c) }
