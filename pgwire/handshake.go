package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/pgwire/eventloop"
)

// tlsRecordHandshake is the first byte of a client that starts TLS with no SSLRequest.
const tlsRecordHandshake = 0x16

// A handshake takes a new connection as far as a session, a cancel request or a refusal.
type handshake struct {
	*session
	exposed     bool             // the listener is not loopback
	certificate *tls.Certificate // the one that the client was shown
	startup     *startup
	loop        *eventloop.Loop // set once the session is admitted
}

func (s *Server) handle(conn net.Conn, exposed bool) {
	defer s.handshakesOpen.Done()
	ctx, cancel := context.WithTimeout(s.handshakes, s.config.HandshakeTimeout)
	defer cancel()
	h := &handshake{exposed: exposed, session: &session{
		server:     s,
		log:        s.config.Logger.With("client", conn.RemoteAddr().String()),
		client:     newLink(conn),
		handler:    noHandler{},
		parameters: map[string]string{},
	}}
	err := s.contain(func() error { return h.run(ctx) })
	if err == nil && h.loop != nil {
		h.log.Debug("session started", "pid", h.backendPID(), "tls", h.client.tls != nil)
		s.register(h.session)
		h.start()
		return
	}
	if err != nil {
		s.containAndLog(h.log, "connection not refused cleanly", func() { h.refuse(ctx, err) })
	}
	h.free()
	if h.loop != nil {
		s.release(h.session)
	}
}

func (h *handshake) run(ctx context.Context) error {
	unwatch := h.client.watch(ctx)
	defer unwatch()
	code, body, err := h.readOpening(ctx)
	if err != nil {
		return err
	}
	if code == codeCancel {
		h.server.forwardCancel(ctx, body)
		return nil
	}
	h.startup, err = parseStartup(code, body)
	if err != nil {
		return err
	}
	h.database = h.startup.database
	h.log = h.log.With("user", h.startup.user, "database", h.database)
	if h.exposed && h.client.tls == nil && !h.server.config.AllowPlaintext {
		return &fatalError{
			code:    pgerrcode.InvalidAuthorizationSpecification,
			message: "pgtags requires TLS on this address",
			hint:    "Connect with sslmode=require or stricter.",
		}
	}
	h.loop, err = h.server.admit()
	if err != nil {
		return err
	}
	if err := h.connect(ctx); err != nil {
		return err
	}
	unwatchUpstream := h.upstream.watch(ctx)
	defer unwatchUpstream()
	if err := h.logIn(); err != nil {
		return err
	}
	if !unwatch() || !unwatchUpstream() {
		return ctx.Err()
	}
	if err := h.attach(h.loop); err != nil {
		return internalError(err)
	}
	return nil
}

// readOpening settles encryption, and returns the packet that follows.
func (h *handshake) readOpening(ctx context.Context) (code uint32, body []byte, err error) {
	if err := h.acceptDirectTLS(ctx); err != nil {
		return 0, nil, err
	}
	asked := map[uint32]bool{}
	for {
		code, body, err = readPacket(h.client, h.server.config.MaxLoginBytes)
		if err != nil || code != codeSSL && code != codeGSS {
			return code, body, err
		}
		if asked[code] || h.client.tls != nil {
			return 0, nil, protocolViolation("encryption was requested twice")
		}
		asked[code] = true
		if code == codeGSS || h.server.tls == nil {
			err = h.client.send([]byte{'N'})
		} else {
			err = h.client.send([]byte{'S'})
			if err == nil {
				err = h.acceptTLS(ctx)
			}
		}
		if err != nil {
			return 0, nil, err
		}
	}
}

func (h *handshake) acceptDirectTLS(ctx context.Context) error {
	first := make([]byte, 1)
	if _, err := io.ReadFull(h.client, first); err != nil {
		return err
	}
	h.client.socket.unread = first
	if first[0] != tlsRecordHandshake {
		return nil
	}
	if h.server.tls == nil {
		return errors.New("the client started TLS, but no certificate is configured")
	}
	if err := h.acceptTLS(ctx); err != nil {
		return err
	}
	if h.client.tls.ConnectionState().NegotiatedProtocol != alpnProtocol {
		return protocolViolation("direct TLS needs the ALPN protocol %q", alpnProtocol)
	}
	return nil
}

func (h *handshake) acceptTLS(ctx context.Context) error {
	config := h.server.tls.Clone()
	shown, _ := config.GetCertificate(nil)
	h.certificate = shown
	config.GetCertificate, config.Certificates = nil, []tls.Certificate{*shown}
	h.client.tls = tls.Server(&h.client.socket, config)
	if err := h.client.tls.HandshakeContext(ctx); err != nil {
		return &fatalError{code: pgerrcode.ProtocolViolation, message: "TLS handshake failed", cause: err}
	}
	return nil
}

// refuse tells the client why it is not let in, if it can be told.
func (h *handshake) refuse(ctx context.Context, err error) {
	var finalError []byte
	var refusal refusalError
	var fatal *fatalError
	if ctx.Err() != nil && h.startup != nil {
		err = &fatalError{
			code:    pgerrcode.QueryCanceled,
			message: fmt.Sprintf("pgtags did not complete the login within %s", h.server.config.HandshakeTimeout),
			cause:   err,
		}
		if h.server.handshakes.Err() != nil {
			err = errShutdown
		}
	}
	switch {
	case errors.As(err, &refusal):
		h.server.metrics.refusedLogins.Inc()
		h.log.Info("Postgres refused a login", "sqlstate", refusal.code(), "error", err)
		finalError = refusal.message
	case errors.As(err, &fatal):
		finalError = fatal.encode()
		fallthrough
	default:
		h.server.report(h.log, "connection refused", err)
	}
	// An adopted link belongs to tasks that never started, and cannot wait.
	if h.client.socket.SetDeadline(time.Now().Add(finalErrorTimeout)) == nil {
		_ = h.client.send(finalError)
	}
}
