package pgwire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/xdg-go/scram"
)

const (
	scramPlain = "SCRAM-SHA-256"
	scramPlus  = "SCRAM-SHA-256-PLUS"
)

var errUnbound = &fatalError{
	code:    pgerrcode.InvalidAuthorizationSpecification,
	message: "the upstream URL of pgtags requires channel binding, which this login cannot have",
	hint:    "It needs TLS and scram-sha-256 on the server, and a client that uses TLS or loopback.",
}

// startSASL deals with channel binding, which ties SCRAM to the server's certificate.
func (h *handshake) startSASL(offer []byte) error {
	mechanisms := bytes.SplitAfter(offer, []byte{0})
	plus := slices.IndexFunc(mechanisms, func(name []byte) bool { return bytes.Equal(name, terminated(scramPlus)) })
	bindable := plus >= 0 && h.upstream.tls != nil
	switch {
	case h.mustBind() && (!bindable || h.exposed && h.client.tls == nil):
		return errUnbound
	case h.mustBind(), bindable && h.client.tls != nil && !h.sharesServerCertificate():
		// The client would bind to the wrong certificate, and hiding the offer is a
		// downgrade that the server detects.
		return h.logInForClient()
	case plus >= 0 && h.client.tls == nil:
		// libpq aborts if it is offered binding without TLS.
		offer = bytes.Join(slices.Delete(mechanisms, plus, plus+1), nil)
	}
	return h.relayChallenge(authSASL, offer)
}

// mustBind reports whether the operator relies on binding to know the server. A server
// that holds the proxy's own key is known already.
func (h *handshake) mustBind() bool {
	return h.server.upstream.config.ChannelBinding == "require" && !h.sharesServerCertificate()
}

func (h *handshake) sharesServerCertificate() bool {
	if h.upstream.tls == nil || h.certificate == nil {
		return false
	}
	chain := h.upstream.tls.ConnectionState().PeerCertificates
	return len(chain) > 0 && bytes.Equal(chain[0].Raw, h.certificate.Certificate[0])
}

// logInForClient takes the client's password, inside TLS or over loopback, and answers
// the server's SCRAM challenge with it. A client that demands channel binding refuses
// to give the password, and says why.
func (h *handshake) logInForClient() error {
	answer, err := h.ask(authCleartext, nil)
	if err != nil {
		return err
	}
	password := string((&decoder{rest: answer}).text())
	clear(answer)

	err = h.runSCRAM(password)
	var refusal refusalError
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

func (h *handshake) newConversation(password string) (mechanism string, _ *scram.ClientConversation, _ error) {
	// Postgres takes the user from the start-up packet, and uses a password that
	// SASLprep rejects as it is.
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		client, err = scram.SHA256.NewClientUnprepped("", password, "")
		if err != nil {
			return "", nil, errors.New("the password cannot be used") // The library's error may quote it.
		}
	}
	client = client.WithMinIterations(1) // scram_iterations is the server's to choose.
	if h.server.upstream.config.ChannelBinding == "disable" {
		return scramPlain, client.NewConversation(), nil
	}
	state := h.upstream.tls.ConnectionState()
	binding, err := scram.NewTLSServerEndpointBinding(&state)
	return scramPlus, client.NewConversationWithChannelBinding(binding), err
}

func (h *handshake) runSCRAM(password string) error {
	mechanism, conversation, err := h.newConversation(password)
	if err != nil {
		return err
	}
	response, err := conversation.Step("")
	if err != nil {
		return err
	}
	prefix := binary.BigEndian.AppendUint32(terminated(mechanism), uint32(len(response)))
	for _, expected := range []uint32{authSASLContinue, authSASLFinal} {
		if err := h.upstream.send(encodeMessage(msgPassword, prefix, []byte(response))); err != nil {
			return err
		}
		kind, challenge, err := h.awaitChallenge()
		if err != nil {
			return err
		}
		if kind != expected {
			return errors.New("the server broke off the exchange")
		}
		response, err = conversation.Step(string(challenge))
		if err != nil {
			return err
		}
		prefix = nil
	}
	return nil
}
