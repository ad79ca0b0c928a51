package service

import (
	"slices"
	"time"

	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// A burst is one round trip. It has up to burstBytes of a long reply while only one session
	// calls, and less when others may come to wait behind it.
	burstBytes, sharedBurstBytes = 512 << 10, 32 << 10
	// maxTimeouts is how often a function may fail to read its reply in time before the reply is dropped.
	maxTimeouts = 5
	// maxUnusedGates is the most gates that one statement opens.
	maxUnusedGates = 256
)

// A burst is the statements of one round trip, and the replies that have a piece in each.
type burst struct {
	statements []string
	readers    [][]*reply
}

// takeBurst packs the next pieces of the queued replies into frames, one piece of each in turn.
func (s *sender) takeBurst() (b burst) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := s.conn.frameBytes
	frame, readers, woken := protocol.Frame{Bytes: size}, []*reply(nil), 0
	flush := func() {
		if !frame.Empty() {
			b.statements, b.readers = append(b.statements, frame.Statement()), append(b.readers, readers)
		}
		frame, readers, woken = protocol.Frame{Bytes: size}, nil, 0
	}
	for unused := range slices.Chunk(s.unusedGates, maxUnusedGates) {
		flush()
		for _, gate := range unused {
			frame.Open(gate)
		}
	}
	if len(s.unusedGates) > 0 {
		flush() // the gates may be closed again below
	}
	s.unusedGates = nil

	rounds := max(burstBytes/size, 1)
	if time.Since(s.callerChangedAt) < time.Second {
		rounds = max(sharedBurstBytes/size, 1)
	}
	unsent := slices.Clone(s.replies)
	for ; rounds > 0 && len(unsent) > 0; rounds-- {
		for _, r := range unsent {
			wakes := r.sent == 0 && r.caller.gate != 0
			// A reply that has timed out gets frames of its own, so that another timeout cannot be blamed on the wrong reply.
			if r.timeouts > 0 || wakes && woken == s.maxWoken || !frame.Add(r.delivery, r.sent) {
				flush()
				frame.Add(r.delivery, r.sent)
			}
			if wakes {
				woken++
			}
			readers = append(readers, r)
			s.switchGates(&frame, r)
			r.sent++
			if r.timeouts > 0 {
				flush()
			}
		}
		flush()
		unsent = slices.DeleteFunc(unsent, func(r *reply) bool { return r.sent == r.delivery.Pieces(size) })
	}
	return b
}

// switchGates makes a reply's first frame open the gate at which its caller waits, and its last frame
// close one for the caller's next request. A pooler's backends serve other proxies too, so they get no such gates.
func (s *sender) switchGates(frame *protocol.Frame, r *reply) {
	caller := r.caller
	if caller.reply != r || s.conn.shared {
		return
	}
	last := caller.gate
	if r.sent == 0 && last != 0 {
		frame.Open(last)
		caller.gate = 0
	}
	if r.sent+1 == r.delivery.Pieces(frame.Bytes) {
		caller.gate = r.delivery.NextGate(s.server.proxy, last)
		frame.Close(caller.gate)
	}
}

// finish drops the replies that a burst has completed.
func (s *sender) finish(b burst) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = slices.DeleteFunc(s.replies, func(r *reply) bool {
		done := r.sent == r.delivery.Pieces(s.conn.frameBytes)
		if done && r.caller.reply == r {
			r.caller.reply = nil
		}
		return done
	})
	if len(b.readers[len(b.readers)-1]) > 0 {
		s.answered.Store(new(time.Now()))
	}
	if len(s.replies) > 0 {
		s.signal()
	}
}

// restartReplies follows the loss of all gates: each reply will be sent again from its first piece.
// The suspects shared a frame that timed out, and that counts against each of them.
func (s *sender) restartReplies(suspects []*reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range suspects {
		r.timeouts++
	}
	for caller := range s.callers {
		caller.gate = 0
	}
	s.unusedGates = nil
	s.replies = slices.DeleteFunc(s.replies, func(r *reply) bool {
		r.sent = 0
		return r.caller.reply != r || r.timeouts >= maxTimeouts
	})
	if len(s.replies) > 0 {
		s.signal()
	}
}
