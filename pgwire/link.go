package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/pgtags/pgtags/pgwire/eventloop"
)

// A socket is what TLS runs over: a net.Conn whose transport can be changed.
type socket struct {
	net.Conn
	transport   eventloop.Conn
	unread      []byte // bytes to be read again
	nonBlocking bool
}

func (s *socket) Read(p []byte) (int, error) {
	switch {
	case len(s.unread) > 0:
		n := copy(p, s.unread)
		s.unread = s.unread[n:]
		return n, nil
	case s.nonBlocking:
		return s.transport.ReadArrived(p)
	default:
		return s.transport.Read(p)
	}
}

func (s *socket) Write(p []byte) (int, error) { return s.transport.Write(p) }
func (s *socket) Close() error                { return s.transport.Close() }

// A link is one leg of a session, with or without TLS. It reads no further than asked,
// so no plaintext can survive into a TLS session.
type link struct {
	socket  socket
	tls     *tls.Conn
	sending atomic.Bool
}

func newLink(conn net.Conn) *link {
	return &link{socket: socket{Conn: conn, transport: eventloop.Plain(conn)}}
}

// adopt moves the link, which must be a plain socket, to a loop.
func (l *link) adopt(loop *eventloop.Loop, reader, writer *eventloop.Task) error {
	adopted, err := loop.Adopt(l.socket.Conn, reader, writer)
	if err == nil {
		l.socket.transport = adopted
	}
	return err
}

func (l *link) conn() net.Conn {
	if l.tls != nil {
		return l.tls
	}
	return &l.socket
}

func (l *link) Read(p []byte) (int, error) { return l.conn().Read(p) }

// readArrived reads what needs no waiting, which may be nothing.
func (l *link) readArrived(p []byte) (int, error) {
	l.socket.nonBlocking = true
	n, err := l.Read(p)
	l.socket.nonBlocking = false
	if errors.Is(err, eventloop.ErrNothingArrived) {
		err = nil
	}
	return n, err
}

// send writes all of p, in pieces that fit a bulk buffer even as TLS records.
func (l *link) send(p []byte) error {
	if len(p) == 0 {
		return nil
	}
	l.sending.Store(true)
	defer l.sending.Store(false)
	for len(p) > 0 {
		n, err := l.conn().Write(p[:min(len(p), bulkBufferSize/2)])
		if err != nil {
			return err
		}
		if err := l.socket.transport.Drain(); err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// closeWrite tells the peer that nothing more will come.
func (l *link) closeWrite() {
	if l.tls != nil && l.tls.CloseWrite() == nil {
		_ = l.socket.transport.Drain()
	}
	l.socket.transport.CloseWrite()
}

func (l *link) close() { _ = l.conn().Close() }

// watch fails the link's reads and writes when ctx ends, unless stop is called first.
// It is for handshakes: an adopted link ignores deadlines.
func (l *link) watch(ctx context.Context) (stop func() bool) {
	conn := l.socket.Conn
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
}
