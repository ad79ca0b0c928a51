package rig

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
)

// A Relay listens on loopback, and passes each connection on to a server.
type Relay struct {
	// Addr is its host:port.
	Addr string

	accepted atomic.Int64
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// startRelay calls serve for each client, and closes both connections when that returns.
func startRelay(ctx context.Context, serverAddr string, serve func(client, server *net.TCPConn)) (*Relay, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	r := &Relay{Addr: listener.Addr().String()}
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	r.running.Go(func() {
		for {
			client, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			r.running.Go(func() {
				defer client.Close()
				server, err := new(net.Dialer).DialContext(ctx, "tcp", serverAddr)
				if err != nil {
					return
				}
				defer server.Close()
				defer context.AfterFunc(ctx, func() { _, _ = client.Close(), server.Close() })()
				serve(client, server.(*net.TCPConn))
			})
		}
	})
	return r, nil
}

// URL points a libpq URL at the relay.
func (r *Relay) URL(upstream string) string { return pointAt(r.Addr, upstream) }

// Accepted counts the connections so far.
func (r *Relay) Accepted() int { return int(r.accepted.Load()) }

// Close ends all connections.
func (r *Relay) Close() {
	r.stop()
	r.running.Wait()
}

// bothWays runs pass for each direction. The end of one leaves the other open, as TCP does.
func bothWays(client, server *net.TCPConn, pass func(to, from *net.TCPConn)) {
	var directions sync.WaitGroup
	for to, from := range map[*net.TCPConn]*net.TCPConn{client: server, server: client} {
		directions.Go(func() {
			pass(to, from)
			_ = to.CloseWrite() // It may be closed already.
		})
	}
	directions.Wait()
}
