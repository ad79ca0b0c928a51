package eventloop_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/pgtags/pgtags/pgwire/eventloop"
)

// A bed is one loop, with a listener for its connections.
type bed struct {
	t        *testing.T
	loop     *eventloop.Loop
	listener net.Listener
}

func newBed(t *testing.T) *bed {
	loop, err := eventloop.New()
	check(t, err)
	t.Cleanup(loop.Close)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return &bed{t, loop, listener}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs a task on one end of a new connection, and gives both ends. The peer's calls fail after a while, rather than hang.
func (b *bed) serve(body func(*eventloop.Task, eventloop.Conn)) (peer *net.TCPConn, served eventloop.Conn) {
	dialled, err := new(net.Dialer).DialContext(b.t.Context(), "tcp", b.listener.Addr().String())
	check(b.t, err)
	check(b.t, dialled.SetDeadline(time.Now().Add(30*time.Second)))
	accepted, err := b.listener.Accept()
	check(b.t, err)
	task, ended := new(eventloop.Task), make(chan struct{})
	served, err = b.loop.Adopt(accepted, task, task)
	check(b.t, err)
	task.Start(func() {
		defer close(ended)
		body(task, served)
		served.CloseWrite()
	})
	b.t.Cleanup(func() {
		served.Abort()
		<-ended
		check(b.t, errors.Join(served.Close(), dialled.Close()))
	})
	return dialled.(*net.TCPConn), served
}

// echoOnce reports false at the end of the connection.
func echoOnce(conn eventloop.Conn, buffer []byte) bool {
	n, err := conn.Read(buffer)
	if err == nil {
		_, err = conn.Write(buffer[:n])
	}
	return err == nil && conn.Drain() == nil
}

func echo(_ *eventloop.Task, conn eventloop.Conn) {
	buffer := make([]byte, 64<<10)
	for open := true; open; {
		open = echoOnce(conn, buffer)
	}
}

// ping makes enough round trips that the task has surely waited, and so runs on the loop.
func ping(t *testing.T, peer net.Conn, times int) {
	t.Helper()
	for range times {
		_, err := peer.Write([]byte{1})
		check(t, err)
		_, err = io.ReadFull(peer, make([]byte, 1))
		check(t, err)
		time.Sleep(time.Millisecond)
	}
}

func TestEveryByteArrivesInOrderOnManyConnections(t *testing.T) {
	b := newBed(t)
	var peers sync.WaitGroup
	for seed := range 8 {
		peer, _ := b.serve(echo)
		source := rand.NewChaCha8([32]byte{byte(seed)})
		sent := make([]byte, 4<<20)
		_, _ = source.Read(sent)
		peers.Go(func() {
			for rest, random := sent, rand.New(source); len(rest) > 0; {
				n, err := peer.Write(rest[:min(len(rest), 1<<random.IntN(20))])
				if err != nil {
					break
				}
				rest = rest[n:]
			}
			_ = peer.CloseWrite()
		})
		peers.Go(func() {
			if got, err := io.ReadAll(peer); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%d of %d bytes came back, or others: %v", len(got), len(sent), err)
			}
		})
	}
	peers.Wait()
}

func TestBlockedTaskHoldsUpNoOther(t *testing.T) {
	const pings = 5
	for name, block := range map[string]func(task *eventloop.Task, read, wait func()){
		"after a read":       func(task *eventloop.Task, read, wait func()) { read(); task.Block(wait) },
		"with a read inside": func(task *eventloop.Task, read, wait func()) { task.Block(func() { read(); wait() }) },
		"after a Block in Block": func(task *eventloop.Task, read, wait func()) {
			task.Block(func() { task.Block(func() {}); read(); wait() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			blocked, _ := b.serve(func(task *eventloop.Task, conn eventloop.Conn) {
				block(task, func() {
					for range pings {
						echoOnce(conn, make([]byte, 1))
					}
				}, func() { <-t.Context().Done() })
			})
			other, _ := b.serve(echo)
			ping(t, blocked, pings)
			ping(t, other, pings)
		})
	}
}

func TestPeerThatDoesNotReadHoldsUpNoOther(t *testing.T) {
	b := newBed(t)
	stalled, _ := b.serve(func(_ *eventloop.Task, conn eventloop.Conn) {
		echoOnce(conn, make([]byte, 1))
		echoOnce(conn, make([]byte, 1))
		for piece, err := make([]byte, 128<<10), error(nil); err == nil; {
			_, err = conn.Write(piece)
			if err == nil {
				err = conn.Drain()
			}
		}
	})
	other, _ := b.serve(echo)
	ping(t, stalled, 2)
	ping(t, other, 50)
}

func TestWritesWithoutDrainAreBounded(t *testing.T) {
	written := make(chan int)
	newBed(t).serve(func(_ *eventloop.Task, conn eventloop.Conn) {
		total := 0
		for piece, err := make([]byte, 1<<10), error(nil); err == nil && total < 64<<20; total += len(piece) {
			_, err = conn.Write(piece)
		}
		written <- total
	})
	if total := <-written; total > 2<<20 {
		t.Errorf("it took %d bytes", total)
	}
}

func TestStopReadingWakesTheReaderAndLetsItWrite(t *testing.T) {
	peer, served := newBed(t).serve(func(task *eventloop.Task, conn eventloop.Conn) {
		echo(task, conn)
		_, _ = conn.Write([]byte("finalError"))
		_ = conn.Drain()
	})
	ping(t, peer, 3)
	served.StopReading()
	if got, err := io.ReadAll(peer); string(got) != "finalError" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
