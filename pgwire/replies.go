package pgwire

import (
	"bytes"
	"io"
	"slices"
)

// maxHeldReply is the largest reply, other than a row, that is read whole.
const maxHeldReply = 4 << 20

// relayReplies relays from the server to the client until it fails.
func (s *session) relayReplies() error {
	for {
		kind, size, err := s.replies.next()
		if err != nil {
			return err
		}
		switch {
		case kind == msgCopyData:
			err = s.relayCopyData(size)
		case kind != msgDataRow, s.probe.Load() != nil:
			err = s.inspectReply(kind, size)
		default:
			err = s.relayRows(size)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) inspectReply(kind byte, size int) error {
	owner := s.ledger.owner(kind)
	if kind == msgDataRow && !owner.hidden {
		return s.relayRows(size)
	}
	message, err := s.peekBounded(size)
	if err != nil {
		return err
	}
	claimed := false
	if kind == msgNotice {
		claimed, err = s.claim(message, size)
		if err != nil {
			return err
		}
	}
	body := message[headerSize:]
	switch {
	case kind == msgReadyForQuery && len(body) != 1:
		return protocolViolation("the server sent a malformed ReadyForQuery")
	case claimed:
	case kind == msgError && isFatal(body):
		s.end(nil)
		return s.replies.pass(size)
	case owner.hidden:
		s.hideReply(message)
		err = s.replies.divert(io.Discard, size)
	default:
		err = s.showReply(&owner, message, size)
	}
	if err != nil {
		return err
	}
	switch {
	case kind == msgReadyForQuery:
		if s.ledger.ready(body[0], owner.kind != 0) {
			s.closeIdle()
		}
	case owner.kind != 0:
		s.ledger.answer(kind)
	}
	return nil
}

// peekBounded waits for the next reply. Of one that is too large to hold it gives the start,
// ended so that its last string, and the fields of an error or notice, can still be read.
func (s *session) peekBounded(size int) ([]byte, error) {
	if size <= maxHeldReply {
		return s.replies.peek(size)
	}
	start, err := s.replies.peek(startSize)
	return slices.Concat(start, []byte{0, 0}), err
}

// showReply relays a reply, and updates the handler and the session's state. size is the reply's full
// size, and message is what peekBounded gave for it.
func (s *session) showReply(owner *request, message []byte, size int) error {
	kind, body := message[0], message[headerSize:]
	var amendment *Notice
	switch kind {
	case msgParameterStatus:
		s.setParameter(body)
	case msgCommandComplete:
		s.finishStatement(bytes.TrimSuffix(body, []byte{0}))
	case msgError:
		amendment = s.handler.Amend(string(field(body, fieldMessage)))
		s.finishStatement(nil)
	case msgReadyForQuery:
		s.cancelled.Store(false)
		s.handler.Ready(body[0])
	}
	if owner.kind != 0 {
		s.trackPipeline(owner, kind, body)
		s.prepared.apply(owner, kind, body)
	}
	if (kind == msgError || kind == msgNotice) && len(message) == size {
		if edited := s.forClient(owner, amendment.applyTo(message)); !bytes.Equal(edited, message) {
			s.replies.insert(edited)
			s.replies.drop(size)
			return nil
		}
	}
	return s.replies.pass(size)
}

// forClient gives an error or notice in terms of what the client wrote.
func (s *session) forClient(owner *request, message []byte) []byte {
	if position := s.prepared.subject(owner).rewrite.position; position != nil {
		message = withPosition(message, position)
	}
	if trim := s.server.config.TrimContext; trim != nil && message[0] == msgError && len(field(message[headerSize:], fieldContext)) > 0 {
		message = withField(message, fieldContext, trim)
	}
	return message
}

// applyTo gives an error the code, message and hint of n, which may be nil.
func (n *Notice) applyTo(message []byte) []byte {
	if n == nil {
		return message
	}
	for code, text := range map[byte]string{fieldCode: n.Code, fieldMessage: n.Message, fieldHint: n.Hint} {
		message = withField(message, code, func(string) string { return text })
	}
	return message
}

func (s *session) finishStatement(commandTag []byte) {
	for _, notice := range s.handler.Finish(commandTag) {
		s.replies.insert(notice.encode(msgNotice))
	}
}

// Running implements Session.
func (s *session) Running() Request {
	running := s.ledger.running()
	return Request{Completed: running.completed, Parameters: s.prepared.subject(&running).parameters()}
}
