package pgwire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"
)

// Kinds of Authentication message.
const (
	authOK           = 0
	authCleartext    = 3
	authMD5          = 5
	authSASL         = 10
	authSASLContinue = 11
	authSASLFinal    = 12
)

// logIn relays the client's login, up to the first ReadyForQuery, which it leaves for
// the session. Until then the client's input is read only to answer a challenge.
func (h *handshake) logIn() error {
	err := h.authenticate()
	for err == nil {
		var message []byte
		message, err = h.awaitReply()
		if err != nil {
			break
		}
		switch message[0] {
		case msgReadyForQuery:
			return nil
		case msgParameterStatus:
			h.setParameter(message[headerSize:])
		case msgBackendKeyData:
			h.key = bytes.Clone(message[headerSize:])
		}
		err = h.replies.pass(len(message))
	}
	return errors.Join(err, h.replies.flush())
}

// awaitReply is peekReply once there is no other route to try.
func (h *handshake) awaitReply() ([]byte, error) {
	message, err := h.peekReply()
	var refusal refusalError
	var unwritten *writeError
	if err != nil && !errors.As(err, &refusal) && !errors.As(err, &unwritten) {
		return nil, &fatalError{code: errServerLost.code, message: errServerLost.message, cause: err}
	}
	return message, err
}

// awaitChallenge returns the server's next Authentication message, taken off the stream.
func (h *handshake) awaitChallenge() (kind uint32, data []byte, err error) {
	for {
		message, err := h.awaitReply()
		if err != nil {
			return 0, nil, err
		}
		d := decoder{rest: message[headerSize:]}
		kind = d.uint32()
		switch {
		case message[0] == msgNotice:
			_ = h.replies.pass(len(message)) // It has arrived whole.
		case message[0] != msgAuthentication || d.failed:
			return 0, nil, protocolViolation("the server sent a message of type %q before authentication", message[0])
		default:
			h.replies.drop(len(message))
			return kind, d.rest, nil
		}
	}
}

func (h *handshake) authenticate() error {
	for challenged := false; ; challenged = true {
		kind, data, err := h.awaitChallenge()
		if err != nil {
			return err
		}
		// With binding required, the whole exchange is the proxy's: SASL, then OK.
		if h.mustBind() && (challenged && kind != authOK || !challenged && kind != authSASL) {
			return errUnbound
		}
		switch kind {
		case authOK:
			if !challenged {
				if err := h.checkUnchallenged(); err != nil {
					return err
				}
			}
			h.tell(authOK, nil)
			return nil
		case authSASL:
			err = h.startSASL(data)
		case authCleartext, authMD5, authSASLContinue:
			err = h.relayChallenge(kind, data)
		case authSASLFinal:
			if !challenged {
				return protocolViolation("the server ended a SASL exchange that had not begun")
			}
			h.tell(kind, data)
		default:
			return &fatalError{
				code:    pgerrcode.FeatureNotSupported,
				message: fmt.Sprintf("pgtags cannot relay the authentication method (%d) that the server asks for", kind),
				hint:    "GSSAPI and SSPI are not supported. Use a password method in pg_hba.conf.",
			}
		}
		if err != nil {
			return err
		}
	}
}

func (h *handshake) tell(kind uint32, data []byte) {
	h.replies.insert(encodeMessage(msgAuthentication, binary.BigEndian.AppendUint32(nil, kind), data))
}

func (h *handshake) relayChallenge(kind uint32, data []byte) error {
	answer, err := h.ask(kind, data)
	if err != nil {
		return err
	}
	return h.upstream.send(encodeMessage(msgPassword, answer))
}

// ask sends the client a challenge, and returns its answer.
func (h *handshake) ask(kind uint32, data []byte) ([]byte, error) {
	h.tell(kind, data)
	if err := h.replies.flush(); err != nil {
		return nil, err
	}
	answer, size, err := h.requests.next()
	switch limit := h.server.config.MaxLoginBytes; {
	case err != nil:
		return nil, err
	case answer == msgTerminate:
		return nil, errors.New("the client gave up on logging in")
	case answer != msgPassword:
		return nil, protocolViolation("expected a password response, got a message of type %q", answer)
	case size > limit:
		return nil, protocolViolation("password response of %d bytes is over the limit of %d", size, limit)
	}
	message, err := h.requests.peek(size)
	if err != nil {
		return nil, err
	}
	h.requests.drop(size)
	return message[headerSize:], nil
}
