package pgwire

import "bytes"

// relayRequests relays from the client to the server until it fails.
func (s *session) relayRequests() error {
	for {
		kind, size, err := s.requests.next()
		if err != nil {
			return err
		}
		if kind != msgTerminate && s.ledger.idle() {
			s.admit()
		}
		switch kind {
		case msgQuery, msgParse, msgBind, msgDescribe, msgExecute, msgClose:
			err = s.inspectRequest(size)
		case msgSync, msgFunctionCall, msgCopyDone, msgCopyFail:
			err = s.passRequest(request{kind: kind}, size)
		case msgTerminate:
			s.end(nil)
			err = s.requests.pass(size)
		default:
			err = s.requests.pass(size)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) admit() {
	admitted := s.handler.Admit()
	if admitted == nil {
		return
	}
	s.requestTask.Block(func() {
		select {
		case <-admitted:
		case <-s.ctx.Done():
		}
	})
}

func (s *session) passRequest(r request, size int) error {
	if err := s.record(r); err != nil {
		return err
	}
	return s.requests.pass(size)
}

// record comes just before a client's request is sent on.
func (s *session) record(r request) error {
	if s.probed && !r.extended() && !r.endsCopy() {
		s.probed = false
		if r.kind != msgSync {
			if err := s.endProbeTransaction(); err != nil {
				return err
			}
		}
	}
	// A full ledger may never empty by itself: the server can hold its replies until a Sync, and sends none for a stray CopyDone.
	if s.ledger.full() {
		if err := s.settle(s.ctx); err != nil {
			return err
		}
	}
	if !s.ledger.add(r) {
		return errShutdown
	}
	return nil
}

// inspectRequest reads a whole message, or the start of one past the inspection limit.
// One that is malformed goes on unchanged, for the server to reject.
func (s *session) inspectRequest(size int) error {
	read, whole := size, size <= s.server.config.MaxStatementBytes
	if !whole {
		read = min(size, startSize)
	}
	message, err := s.requests.peek(read)
	if err != nil {
		return err
	}
	r := request{kind: message[0]}
	d := decoder{rest: message[headerSize:]}
	if r.kind == msgDescribe || r.kind == msgClose {
		r.target = d.byte()
	}
	if r.kind != msgQuery {
		r.name = objectName(d.text())
		r.nameUnknown = d.failed
	}
	switch {
	case r.kind == msgBind:
		r.kept = bytes.Clone(message[headerSize:])
	case whole && (r.kind == msgQuery || r.kind == msgParse):
		before := message[headerSize : size-len(d.rest)]
		text := d.text()
		if len(d.rest) > 2 {
			r.kept = bytes.Clone(d.rest)
		}
		if !d.failed && s.wants(text) {
			return s.offerStatement(r, size, before, text, d.rest)
		}
	}
	return s.passRequest(r, size)
}

func (s *session) wants(text []byte) bool {
	config := &s.server.config
	return config.NewHandler != nil && (config.Wants == nil || config.Wants(text))
}

// offerStatement lets the handler rewrite the text of a Query or Parse, whose body
// is before, text, a zero and after.
func (s *session) offerStatement(r request, size int, before, text, after []byte) error {
	s.cancelMissed.Store(false)
	s.offered = offer{request: r}
	var rewrite *Rewrite
	s.requestTask.Block(func() {
		rewrite = s.handler.Rewrite(s.ctx, text)
		s.cancelOffered()
	})
	offered := s.offered
	s.offered = offer{}

	var replacement []byte
	switch {
	case offered.err != nil:
		return offered.err
	case offered.failed && r.kind == msgQuery:
		// The client has the probe's error, and now waits for ReadyForQuery.
		r, replacement = request{kind: msgSync}, encodeMessage(msgSync)
	case rewrite == nil:
		return s.passRequest(r, size)
	default:
		s.rewritten.Store(true)
		replacement = encodeMessage(r.kind, before, rewrite.Text, []byte{0}, after)
		r.rewrite = rewritten{size: len(replacement), position: rewrite.Position}
	}
	if err := s.record(r); err != nil {
		return err
	}
	s.requests.drop(size)
	s.requests.insert(replacement)
	return nil
}
