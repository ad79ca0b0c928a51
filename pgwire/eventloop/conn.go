package eventloop

import (
	"io"
	"net"
	"os"
	"time"
)

// ErrNothingArrived is a temporary net.Error, so crypto/tls survives it.
var ErrNothingArrived = os.ErrDeadlineExceeded

// A Conn moves the bytes of one socket. One task reads and another writes;
// StopReading and Abort may be called from anywhere, also after Close.
type Conn interface {
	io.ReadWriteCloser

	// ReadArrived is Read that fails with [ErrNothingArrived] rather than wait.
	ReadArrived(p []byte) (int, error)

	// Drain waits until the kernel has taken everything written. Write may leave that to it.
	Drain() error

	CloseWrite()

	// StopReading fails the current and all later reads.
	StopReading()

	// Abort fails the current and all later reads and writes.
	Abort()
}

// Plain gives a Conn that no loop serves, and whose waits block a goroutine.
func Plain(conn net.Conn) Conn { return plainConn{conn} }

type plainConn struct{ net.Conn }

func (plainConn) ReadArrived([]byte) (int, error) { return 0, ErrNothingArrived }
func (plainConn) Drain() error                    { return nil }
func (c plainConn) StopReading()                  { _ = c.SetReadDeadline(time.Unix(1, 0)) }
func (c plainConn) Abort()                        { _ = c.Close() }

func (c plainConn) CloseWrite() {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		_ = conn.CloseWrite()
	} else {
		c.Abort()
	}
}
