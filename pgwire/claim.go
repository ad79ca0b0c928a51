package pgwire

import (
	"bytes"
	"io"
)

// maxClaimBytes bounds a notice that the handler sees whole, and also the total of those
// above maxHeldReply in all sessions.
const maxClaimBytes = 72 << 20

// claim offers a notice to the handler, and removes it from the stream if the handler takes it.
// size is the notice's full size, and message is what peekBounded gave for it.
func (s *session) claim(message []byte, size int) (claimed bool, err error) {
	config, body := &s.server.config, message[headerSize:]
	if config.ClaimCode == "" || string(field(body, fieldCode)) != config.ClaimCode {
		return false, nil
	}
	text := field(body, fieldMessage)
	switch {
	case len(message) == size:
		claimed = s.offerNotice(text)
		if claimed {
			s.replies.drop(size)
		}
		return claimed, nil
	case config.ClaimsLarge == nil || !config.ClaimsLarge(text):
		return false, nil
	case size > maxClaimBytes:
		s.offerNotice(text)
		return true, s.replies.divert(io.Discard, size)
	default:
		s.replyTask.Block(func() { err = s.claimLarge(size) })
		return true, err
	}
}

// claimLarge reserves memory for a large notice and reads it whole. It flushes to the client first,
// since a client that did not read could otherwise tie up that memory for ever.
func (s *session) claimLarge(size int) error {
	if err := s.replies.flush(); err != nil {
		return &writeError{err}
	}
	if err := s.server.claimRoom.Acquire(s.ctx, int64(size)); err != nil {
		return err
	}
	defer s.server.claimRoom.Release(int64(size))
	notice := bytes.NewBuffer(make([]byte, 0, size))
	if err := s.replies.divert(notice, size); err != nil {
		return err
	}
	s.offerNotice(field(notice.Bytes()[headerSize:], fieldMessage))
	return nil
}

func (s *session) offerNotice(text []byte) (claimed bool) {
	s.replyTask.Block(func() { claimed = s.handler.Claim(s.ctx, text) })
	return claimed
}
