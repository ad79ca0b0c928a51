package pgwire

import "context"

// probeName names the probe's statement and portal, which leaves the unnamed ones alone.
const probeName = "pgtags probe"

// An offer is the statement that the handler is rewriting.
type offer struct {
	request
	failed bool  // the client got a probe's error as this statement's own
	err    error // the session broke during a probe
}

// A probe is the outcome of a hidden query. The task that reads the server fills it
// in before it settles the ledger.
type probe struct {
	// alone says that the probe has a transaction to itself, so its failure harms nothing.
	alone bool

	value            string
	hasValue         bool
	failed, reported bool
}

// Probe implements Session.
//
// It first lets the server finish the earlier requests, so that the probe is sent
// in a known state. The probe ends in Flush, not Sync, to keep an implicit
// transaction open, and a pooler on the same server connection.
func (s *session) Probe(ctx context.Context, query string) (string, bool) {
	o := &s.offered
	if o.kind == 0 || o.failed || o.err != nil {
		return "", false
	}
	if err := s.settle(ctx); err != nil {
		if ctx.Err() == nil { // Otherwise the handler gave up, which is harmless before the probe is sent.
			o.err = err
		}
		return "", false
	}
	state := s.ledger.state()
	if state.blocked || state.status == statusFailed {
		return "", false
	}
	p := &probe{alone: !state.open && state.status == statusIdle}
	s.probe.Store(p)
	s.sendProbe(query)
	// Only the end of the session stops this wait: the statement depends on the outcome.
	o.err = s.settle(s.ctx)
	if o.err != nil {
		return "", false
	}
	s.probe.Store(nil)
	s.probed, o.failed = !p.failed, p.reported
	if p.failed && !p.reported {
		s.sendHidden(msgSync)
		o.err = s.settle(s.ctx)
	}
	return p.value, p.hasValue && !p.failed
}

// endProbeTransaction precedes a Query or FunctionCall that follows a probe with no
// Sync between. The server takes any Execute for the start of a pipeline, in which
// it refuses VACUUM and, from version 18, does not commit a Query.
func (s *session) endProbeTransaction() error {
	if err := s.settle(s.ctx); err != nil {
		return err
	}
	if !s.ledger.state().blocked && !s.pipelining.Load() {
		s.sendHidden(msgSync)
	}
	return nil
}

// trackPipeline notes whether a Sync would commit work of the client's.
func (s *session) trackPipeline(r *request, reply byte, body []byte) {
	switch {
	case reply == msgReadyForQuery && (r.kind == msgSync || body[0] == statusIdle),
		reply == msgCommandComplete && (string(body) == "COMMIT\x00" || string(body) == "ROLLBACK\x00"):
		s.pipelining.Store(false)
	case r.kind == msgExecute && reply != msgEmptyQuery:
		s.pipelining.Store(true)
	}
}

func (s *session) sendProbe(query string) {
	name, statement, portal := terminated(probeName), []byte{targetStatement}, []byte{targetPortal}
	if s.offered.name == "" {
		// The client's message would destroy the unnamed statement even by failing.
		s.sendHidden(msgClose, statement, terminated(""))
	}
	s.sendHidden(msgClose, statement, name) // A failed probe leaves its statement behind.
	s.sendHidden(msgParse, name, terminated(query), make([]byte, 2))
	s.sendHidden(msgBind, name, name, make([]byte, 6))
	s.sendHidden(msgExecute, name, make([]byte, 4))
	s.sendHidden(msgClose, portal, name)
	s.sendHidden(msgClose, statement, name)
}

func (s *session) sendHidden(kind byte, parts ...[]byte) {
	if s.ledger.add(request{kind: kind, hidden: true}) {
		s.requests.insert(encodeMessage(kind, parts...))
	}
}

// settle waits until the server has answered all that it can.
func (s *session) settle(ctx context.Context) error {
	settled, needsFlush := s.ledger.whenSettled()
	if needsFlush {
		s.requests.insert(encodeMessage(msgFlush))
	}
	if err := s.requests.flush(); err != nil {
		return &writeError{err}
	}
	var err error
	s.requestTask.Block(func() {
		select {
		case <-settled:
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.ctx.Done():
			err = s.ctx.Err()
		}
	})
	return err
}

// hideReply takes a reply to a probe. An error is passed on, as the error of the
// client's statement, if it has cost the client its transaction or was a cancel.
func (s *session) hideReply(message []byte) {
	p, body := s.probe.Load(), message[headerSize:]
	switch {
	case p == nil:
		// A Sync that follows the probe.
	case message[0] == msgDataRow:
		d := decoder{rest: body}
		d.uint16()
		value := d.value()
		p.value, p.hasValue = string(value), value != nil
	case message[0] == msgError:
		p.failed = true
		p.reported = !p.alone || isCancel(body)
		if p.reported {
			s.finishStatement(nil)
			s.replies.insert(withPosition(message, func(int) int { return 0 }))
		}
	}
}
