package rig

import (
	"bytes"
	"context"
	"log"
	"net"
	"time"
)

// A direction holds at most 4 MB, which at a delay of 2 ms allows 2 GB a second. Without
// a bound, a client that stops reading would never stop its server.
const (
	chunkBytes     = 16 << 10
	chunksInFlight = 256
)

// Delay starts a relay that makes a server distant: bytes arrive in order, and each way
// takes the given time.
func Delay(ctx context.Context, serverAddr string, each time.Duration) (*Relay, error) {
	return startRelay(ctx, serverAddr, func(client, server *net.TCPConn) {
		bothWays(client, server, func(to, from *net.TCPConn) {
			if err := copyLate(to, from, each); err != nil {
				log.Print("delay: ", err)
			}
		})
	})
}

// copyLate returns when either connection ends, which is no error.
func copyLate(to, from net.Conn, delay time.Duration) error {
	type chunk struct {
		data []byte
		due  time.Time
	}
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	defer alarm.close()

	chunks, done := make(chan chunk, chunksInFlight), make(chan struct{})
	defer close(done)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, chunkBytes); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			select {
			case chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}:
			case <-done:
				return
			}
		}
	}()
	for c := range chunks {
		if err := alarm.sleep(time.Until(c.due)); err != nil {
			return err
		}
		if n, _ := to.Write(c.data); n < len(c.data) {
			break
		}
	}
	return nil
}
