package pgwire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
)

// A refusalError is the ErrorResponse with which the server turned a login down.
type refusalError struct{ message []byte }

func (r refusalError) code() string  { return string(field(r.message[headerSize:], fieldCode)) }
func (r refusalError) Error() string { return string(field(r.message[headerSize:], fieldMessage)) }

func refusesSettings(code, message string) bool {
	return code == pgerrcode.ProtocolViolation && strings.HasPrefix(message, "unsupported startup parameter")
}

// connect finds a server that answers the client's start-up packet with a request to
// authenticate, and leaves that request unread.
func (h *handshake) connect(ctx context.Context) error {
	hosts, err := h.server.upstream.eligible(ctx)
	failures := []error{err}
	var refusal refusalError
	for _, host := range hosts {
		routes, err := h.server.upstream.routes(ctx, host)
		failures = append(failures, err)
		silent := ""
		for _, r := range routes {
			if r.address == silent {
				continue
			}
			err := h.tryRoute(ctx, r)
			switch {
			case err == nil:
				return nil
			case errors.Is(err, context.DeadlineExceeded):
				silent = r.address
			case errors.As(err, &refusal) && !worthAnotherRoute(refusal.code()):
				return refusal
			}
			failures = append(failures, err)
		}
	}
	if errors.As(errors.Join(failures...), &refusal) {
		return refusal
	}
	return &fatalError{
		code:    pgerrcode.ConnectionFailure,
		message: "pgtags cannot reach the Postgres server",
		hint:    "The pgtags log has the cause.",
		cause:   errors.Join(failures...),
	}
}

// worthAnotherRoute holds for a server that is starting or stopping, and for a
// pg_hba.conf that wants TLS on or off.
func worthAnotherRoute(code string) bool {
	return code == pgerrcode.CannotConnectNow || code == pgerrcode.InvalidAuthorizationSpecification
}

// tryRoute tries one route, and again with less if a pooler refuses what it does not know.
func (h *handshake) tryRoute(ctx context.Context, r route) error {
	version, settings := min(h.startup.version, version32), map[string]string(nil)
	if settingsFor := h.server.config.Settings; settingsFor != nil && !r.host.refusesSettings.Load() {
		settings = settingsFor(ctx, r.host.name, r.host.port)
	}
	for {
		err := h.sendStartup(ctx, r, version, settings)
		var refusal refusalError
		switch {
		case !errors.As(err, &refusal):
			return err
		case len(settings) > 0 && refusesSettings(refusal.code(), refusal.Error()):
			settings = nil
			if !r.host.refusesSettings.Swap(true) {
				h.server.config.Logger.Info("the upstream is a pooler that takes no extra start-up settings", "host", r.host.name)
			}
		case version > version30 && refusal.code() == pgerrcode.ProtocolViolation:
			version = version30
		default:
			return err
		}
	}
}

func (h *handshake) sendStartup(ctx context.Context, r route, version uint32, settings map[string]string) (err error) {
	if h.upstream != nil {
		h.upstream.close()
	}
	ctx, cancel := h.server.upstream.attempt(ctx)
	defer cancel()
	h.upstream, err = h.server.upstream.dial(ctx, r)
	if err != nil {
		return err
	}
	unwatch := h.upstream.watch(ctx)
	defer func() {
		if !unwatch() {
			err = fmt.Errorf("no answer from %s: %w", r.address, ctx.Err())
		}
	}()
	h.route = r
	h.requests, h.replies = newStream(h.client, h.upstream), newStream(h.upstream, h.client)
	if err := h.upstream.send(h.startup.encode(version, settings)); err != nil {
		return err
	}
	message, err := h.peekReply()
	if err == nil && message[0] == msgNegotiateVersion {
		// Some poolers send the minor version alone.
		version = min(version, version30|(&decoder{rest: message[headerSize:]}).uint32()&0xffff)
		h.replies.drop(len(message))
		_, err = h.peekReply()
	}
	if err == nil {
		h.replies.insert(h.startup.negotiation(version))
	}
	return err
}

// peekReply waits for the server's next message. An ErrorResponse is a refusalError.
func (h *handshake) peekReply() ([]byte, error) {
	kind, size, err := h.replies.next()
	if err != nil {
		return nil, err
	}
	if size > bulkBufferSize {
		return nil, protocolViolation("the upstream server does not speak the Postgres protocol")
	}
	message, err := h.replies.peek(size)
	if err == nil && kind == msgError {
		return nil, refusalError{bytes.Clone(message)}
	}
	return message, err
}
