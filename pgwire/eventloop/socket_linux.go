package eventloop

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxBacklog bounds what may be written between two calls of Drain. A peer could
// reach it by asking for TLS key updates and never reading.
const maxBacklog = 1 << 20

// maxGatheredWrite is above the size of a TLS record, so that records share a system call.
const maxGatheredWrite = 20 << 10

var errBacklog = errors.New("peer does not read what it asks for")

// backlogs are pooled, so that an idle socket holds no buffer.
var backlogs = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// A socket is a Conn whose waits suspend a task.
//
// Write never waits: it leaves small writes, and what the kernel will not take, to Drain.
// It must not wait, because crypto/tls holds a lock that the reading task may need.
type socket struct {
	loop *Loop
	id   int32

	reader, writer     *Task
	readable, writable signal
	ended              atomic.Bool // the next reads end in EOF or an error, with no new event
	stopped            atomic.Bool
	emptied            bool // the last read left nothing, so another is wasted until an event

	mu      sync.Mutex
	fd      int           // -1 after Close, which must follow the tasks' last reads and writes
	backlog *bytes.Buffer // nil while nothing waits to be sent
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		n, err := s.ReadArrived(p)
		if err != ErrNothingArrived { //nolint:errorlint // Never wrapped, and this runs for every message.
			return n, err
		}
		s.reader.wait(&s.readable)
		s.emptied = false
	}
}

func (s *socket) ReadArrived(p []byte) (int, error) {
	if s.stopped.Load() {
		return 0, net.ErrClosed
	}
	if !s.readable.lower() && s.emptied {
		return 0, ErrNothingArrived
	}
	n, errno := transfer(unix.SYS_RECVFROM, s.fd, p, 0)
	switch {
	case errno == unix.EAGAIN:
		s.emptied = true
		return 0, ErrNothingArrived
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	s.emptied = n < len(p) && !s.ended.Load()
	s.reader.countRead(n)
	return n, nil
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := p
	if s.backlog == nil && len(p) > maxGatheredWrite {
		var err error
		rest, err = s.offer(p)
		if err != nil {
			return 0, err
		}
	}
	if len(rest) == 0 {
		return len(p), nil
	}
	if s.backlog == nil {
		s.backlog = backlogs.Get().(*bytes.Buffer)
	}
	if s.backlog.Len()+len(rest) > maxBacklog {
		return 0, errBacklog
	}
	s.backlog.Write(rest)
	return len(p), nil
}

// offer returns the part of p that the kernel has no room for.
func (s *socket) offer(p []byte) ([]byte, error) {
	n, errno := transfer(unix.SYS_SENDTO, s.fd, p, unix.MSG_NOSIGNAL)
	switch errno {
	case 0:
		return p[n:], nil
	case unix.EAGAIN:
		return p, nil
	default:
		return nil, errno
	}
}

// sendBacklog reports whether the kernel has taken it all.
func (s *socket) sendBacklog() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlog == nil {
		return true, nil
	}
	rest, err := s.offer(s.backlog.Bytes())
	if err != nil {
		return false, err
	}
	if len(rest) > 0 {
		s.backlog.Next(s.backlog.Len() - len(rest))
		return false, nil
	}
	s.backlog.Reset()
	backlogs.Put(s.backlog)
	s.backlog = nil
	return true, nil
}

func (s *socket) Drain() error {
	if s.writer.loop != nil && s.loop.gathering {
		s.loop.gathered = append(s.loop.gathered, s)
		s.writer.pause()
	}
	sent, err := s.sendBacklog()
	if sent || err != nil {
		return err
	}
	// Unix sockets report room after every read by the peer, so ask only while it matters.
	err = s.subscribe(unix.EPOLL_CTL_MOD, readEvents|unix.EPOLLOUT)
	for !sent && err == nil {
		s.writer.wait(&s.writable)
		sent, err = s.sendBacklog()
	}
	return errors.Join(err, s.subscribe(unix.EPOLL_CTL_MOD, readEvents))
}

func (s *socket) subscribe(operation int, events uint32) error {
	return unix.EpollCtl(s.loop.epoll, operation, s.fd, &unix.EpollEvent{Events: events, Fd: s.id})
}

func (s *socket) CloseWrite() { s.shutdown(unix.SHUT_WR) }

func (s *socket) StopReading() {
	s.stopped.Store(true)
	s.shutdown(unix.SHUT_RD)
}

func (s *socket) Abort() {
	s.stopped.Store(true)
	s.shutdown(unix.SHUT_RDWR)
}

// shutdown also raises an event, which wakes the waiting tasks.
func (s *socket) shutdown(how int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.Shutdown(s.fd, how)
}

func (s *socket) Close() error {
	s.loop.forget(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	fd := s.fd
	s.fd = -1
	return unix.Close(fd)
}

// transfer calls recvfrom or sendto. Neither blocks, so the scheduler need not know.
func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}
