package pgwire

import (
	"encoding/binary"
	"errors"

	"github.com/jackc/pgerrcode"
	"github.com/xdg-go/scram"
)

// logInForClient takes the client's password inside TLS, and answers the server's
// SCRAM challenge with it, bound to the upstream channel. A client that demands
// channel binding refuses to give the password, and says why.
func (h *handshake) logInForClient() error {
	answer, err := h.ask(authCleartext, nil)
	if err != nil {
		return err
	}
	password := string((&decoder{rest: answer}).text())
	clear(answer)

	err = h.converse(password)
	var refusal serverRefusal
	if err == nil || errors.As(err, &refusal) {
		return err
	}
	return &fatalError{
		code:    pgerrcode.InvalidAuthorizationSpecification,
		message: "SCRAM authentication between pgtags and the Postgres server failed",
		hint:    "The pgtags log has the cause.",
		cause:   err,
	}
}

func (h *handshake) converse(password string) error {
	// Postgres takes the user from the start-up packet, and uses a password that
	// SASLprep rejects as it is.
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return errors.New("the password cannot be used") // The library's error may quote it.
		}
	}
	state := h.upstream.tls.ConnectionState()
	binding, err := scram.NewTLSServerEndpointBinding(&state)
	if err != nil {
		return err
	}
	conversation := client.WithMinIterations(1).NewConversationWithChannelBinding(binding)
	response, err := conversation.Step("")
	if err != nil {
		return err
	}
	prefix := binary.BigEndian.AppendUint32(terminated(scramPlus), uint32(len(response)))
	for _, expected := range []uint32{authSASLContinue, authSASLFinal} {
		if err := h.upstream.send(appendMessage(nil, msgPassword, prefix, []byte(response))); err != nil {
			return err
		}
		kind, challenge, err := h.awaitChallenge()
		if err != nil {
			return err
		}
		if kind != expected {
			return errors.New("the server broke off the exchange")
		}
		if response, err = conversation.Step(string(challenge)); err != nil {
			return err
		}
		prefix = nil
	}
	return nil
}
