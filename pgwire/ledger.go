package pgwire

import (
	"slices"
	"sync"
)

// A request is a client message that the server has yet to finish.
type request struct {
	kind   byte
	hidden bool // part of a probe: the client must not see the replies

	target      byte   // of Describe and Close
	name        string // of the statement or portal
	nameUnknown bool   // it did not end within the part that was read
	kept        []byte // Parse's parameter types, or what was read of Bind's body
	rewrite     rewritten

	completed int  // statements of a Query
	answered  bool // some reply has come
}

// rewritten describes the handler's change to a statement. It is zero if there was none.
type rewritten struct {
	// size is that of the new message. It also serves as an estimate of the memory that position keeps alive.
	size     int
	position func(int) int
}

// size is what a request counts for against maxOutstandingBytes.
func (r *request) size() int { return requestOverhead + r.rewrite.size }

func (r *request) extended() bool {
	return r.kind == msgParse || r.kind == msgBind || r.kind == msgDescribe || r.kind == msgExecute || r.kind == msgClose
}

func (r *request) endsCopy() bool { return r.kind == msgCopyDone || r.kind == msgCopyFail }

// effect tells whether the server can send a reply for this request, and whether
// that reply is the last.
func (r *request) effect(reply byte) (belongs, last bool) {
	switch reply {
	case msgError, msgNotice:
		return true, reply == msgError && r.extended()
	case msgReadyForQuery:
		return r.kind == msgSync || r.answered && !r.extended(), true
	case msgParseComplete:
		return r.kind == msgParse, true
	case msgBindComplete:
		return r.kind == msgBind, true
	case msgCloseComplete:
		return r.kind == msgClose, true
	case msgParameterDescription:
		return r.kind == msgDescribe, false
	case msgRowDescription, msgNoData:
		return r.kind == msgDescribe || r.kind == msgQuery, r.kind == msgDescribe
	case msgCommandComplete, msgEmptyQuery, msgPortalSuspended:
		return r.kind == msgExecute || r.kind == msgQuery, r.kind == msgExecute
	case msgDataRow, msgCopyIn, msgCopyBoth:
		return r.kind == msgExecute || r.kind == msgQuery, false
	case msgFunctionResult:
		return r.kind == msgFunctionCall, false
	default:
		return false, false
	}
}

// maxKeptBytes bounds the Bind values and parameter types that a session keeps, once
// for outstanding requests and once each for statements and portals.
const maxKeptBytes = 2 << 20

// Past maxOutstandingBytes of requests, a client must wait for the server to catch up.
const (
	maxOutstandingBytes = 8 << 20
	requestOverhead     = 128
)

// A ledger follows the protocol state by matching replies to requests, in order.
//
// Counting Syncs is not enough: after an error the server skips to the next Sync,
// and during COPY FROM it ignores them. It is not even always knowable whether a Sync
// was ignored, since a COPY can fail before reading it. The ledger assumes that it
// was, and lets a reply that fits no request go by.
type ledger struct {
	mu        sync.Mutex
	queue     []request // queue[first:] is outstanding
	first     int
	keptBytes int
	size      int           // of the outstanding requests
	status    byte          // of the last ReadyForQuery
	open      bool          // extended-protocol messages have been sent since the last Sync
	skipping  bool          // the server drops everything up to a Sync not yet sent
	copying   bool          // the server awaits a CopyDone not yet sent
	draining  bool          // close when idle
	closed    bool          // accept no more requests
	settled   chan struct{} // closed when the server has nothing left to do
}

// A ledgerState is the protocol state once the server has nothing left to do.
type ledgerState struct {
	status        byte
	open, blocked bool
}

// add records a request. It reports false if the session has been closed for
// shutdown, and the request must not be sent.
func (l *ledger) add(r request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
		return false
	case r.endsCopy() && (l.copying || l.first == len(l.queue)):
		l.copying = false
		return true
	case r.kind == msgSync && l.copying, r.kind != msgSync && l.skipping:
		return true
	case !r.endsCopy():
		l.open, l.skipping = r.extended(), false
	}
	if l.keptBytes+len(r.kept) > maxKeptBytes {
		r.kept = nil
	}
	l.keptBytes += len(r.kept)
	l.size += r.size()
	if len(l.queue) == cap(l.queue) && l.first > len(l.queue)/2 {
		l.queue, l.first = slices.Delete(l.queue, 0, l.first), 0
	}
	l.queue = append(l.queue, r)
	return true
}

func (l *ledger) full() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size > maxOutstandingBytes
}

// owner returns the request that a reply belongs to, or the zero request.
func (l *ledger) owner(reply byte) request {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first < len(l.queue) {
		if belongs, _ := l.queue[l.first].effect(reply); belongs {
			return l.queue[l.first]
		}
	}
	return request{}
}

// running returns the request that the server is working on, or the zero request.
func (l *ledger) running() request { return l.owner(msgNotice) }

// answer records a reply other than ReadyForQuery, for which owner found a request.
func (l *ledger) answer(reply byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := &l.queue[l.first]
	_, last := r.effect(reply)
	r.answered = r.answered || reply != msgNotice
	switch reply {
	case msgCommandComplete:
		r.completed++
	case msgCopyIn, msgCopyBoth:
		l.startCopy()
	case msgError:
		l.copying = false
	}
	if last {
		l.pop()
	}
	if last && reply == msgError {
		l.skipToSync()
	}
	l.notify()
}

// ready records a ReadyForQuery. It reports true if the session is now closed for shutdown.
func (l *ledger) ready(status byte, owned bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status = status
	if owned {
		l.pop()
	} else if l.skipping {
		l.skipping, l.open = false, false
	}
	l.notify()
	return l.closeIfIdle()
}

func (l *ledger) pop() {
	for {
		l.keptBytes -= len(l.queue[l.first].kept)
		l.size -= l.queue[l.first].size()
		l.queue[l.first] = request{}
		l.first++
		if l.first == len(l.queue) || !l.queue[l.first].endsCopy() {
			break
		}
	}
	if l.first == len(l.queue) {
		l.queue, l.first = l.queue[:0], 0
		if cap(l.queue) > 64 {
			l.queue = nil
		}
	}
}

func (l *ledger) skipToSync() {
	for l.first < len(l.queue) && l.queue[l.first].kind != msgSync {
		l.pop()
	}
	if l.first == len(l.queue) {
		l.skipping, l.open = true, true
	}
}

// startCopy forgets the Syncs that the COPY will swallow, and its end if that has been sent.
func (l *ledger) startCopy() {
	end := l.first + 1
	for end < len(l.queue) && l.queue[end].kind == msgSync {
		end++
	}
	l.copying = end == len(l.queue)
	if !l.copying && l.queue[end].endsCopy() {
		end++
	}
	l.size -= (end - l.first - 1) * requestOverhead
	l.queue = slices.Delete(l.queue, l.first+1, end)
	if l.first+1 == len(l.queue) {
		l.open = l.queue[l.first].extended()
	}
}

func (l *ledger) notify() {
	if l.settled != nil && (l.copying || l.first == len(l.queue)) {
		close(l.settled)
		l.settled = nil
	}
}

// whenSettled returns a channel that is closed once the server can do nothing more
// without the client, and whether the server needs a Flush to say so.
func (l *ledger) whenSettled() (settled <-chan struct{}, needsFlush bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settled = make(chan struct{})
	settled = l.settled
	l.notify()
	return settled, l.open && l.settled != nil
}

func (l *ledger) state() ledgerState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ledgerState{status: l.status, open: l.open, blocked: l.skipping || l.copying || l.closed}
}

// drain asks for the session to be closed once it is idle, and reports whether it is now.
func (l *ledger) drain() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draining = true
	return l.closeIfIdle()
}

func (l *ledger) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.idleLocked()
}

func (l *ledger) idleLocked() bool {
	return l.first == len(l.queue) && !l.open && l.status == statusIdle
}

func (l *ledger) closeIfIdle() bool {
	if l.draining && l.idleLocked() {
		l.closed = true
	}
	return l.closed
}
