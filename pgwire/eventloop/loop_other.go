//go:build !linux

package eventloop

import "net"

// A Loop does nothing without epoll.
type Loop struct{}

// New makes a loop.
func New() (*Loop, error) { return &Loop{}, nil }

// Adopt leaves the connection on Go's own poller.
func (*Loop) Adopt(conn net.Conn, _, _ *Task) (Conn, error) { return Plain(conn), nil }

// Close does nothing.
func (*Loop) Close() {}
