package pgwire

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxBacklog is reached only by a peer that asks for TLS key updates and never reads.
const maxBacklog = 4 * bulkBufferSize

// maxGatheredWrite is above the size of a TLS record, so that records share a system call.
const maxGatheredWrite = 20 << 10

var errBacklog = errors.New("peer does not read what it asks for")

// A polledSocket is a transport whose waits suspend a task.
//
// Write never waits: it leaves small writes, and what the kernel will not take, to drain.
// It must not wait, because crypto/tls holds a lock that the reading task may need.
type polledSocket struct {
	poller *poller
	id     int32

	reader, writer     *task
	readable, writable signal
	ended              atomic.Bool // the next reads end in EOF or an error, with no new event
	stopped            atomic.Bool
	emptied            bool // the last read left nothing, so another is wasted until an event

	mu      sync.Mutex
	fd      int // -1 after Close, which must follow the tasks' last reads and writes
	backlog []byte
}

func (s *polledSocket) Read(p []byte) (int, error) {
	for {
		n, err := s.readArrived(p)
		if err != errNothingArrived { //nolint:errorlint // Never wrapped, and this runs for every message.
			return n, err
		}
		s.reader.wait(&s.readable)
		s.emptied = false
	}
}

func (s *polledSocket) readArrived(p []byte) (int, error) {
	if s.stopped.Load() {
		return 0, net.ErrClosed
	}
	if !s.readable.lower() && s.emptied {
		return 0, errNothingArrived
	}
	n, errno := transfer(unix.SYS_RECVFROM, s.fd, p, 0)
	switch {
	case errno == unix.EAGAIN:
		s.emptied = true
		return 0, errNothingArrived
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	s.emptied = n < len(p) && !s.ended.Load()
	s.reader.countRead(n)
	return n, nil
}

func (s *polledSocket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := p
	if len(s.backlog) == 0 && len(p) > maxGatheredWrite {
		var err error
		if rest, err = s.offer(p); err != nil {
			return 0, err
		}
	}
	if len(s.backlog)+len(rest) > maxBacklog {
		return 0, errBacklog
	}
	if len(rest) > 0 {
		if s.backlog == nil {
			s.backlog = bulkBuffers.Get().(*bulkBuffer)[:0]
		}
		s.backlog = append(s.backlog, rest...)
	}
	return len(p), nil
}

// offer returns the part of p that the kernel has no room for.
func (s *polledSocket) offer(p []byte) ([]byte, error) {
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
func (s *polledSocket) sendBacklog() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlog == nil {
		return true, nil
	}
	rest, err := s.offer(s.backlog)
	if err != nil {
		return false, err
	}
	if len(rest) > 0 {
		s.backlog = append(s.backlog[:0], rest...)
		return false, nil
	}
	recycle(s.backlog)
	s.backlog = nil
	return true, nil
}

func (s *polledSocket) drain() error {
	if s.writer.loop != nil && s.poller.gathering {
		s.poller.gathered = append(s.poller.gathered, s)
		s.writer.pause()
	}
	sent, err := s.sendBacklog()
	if sent || err != nil {
		return err
	}
	// Unix sockets report room after every read by the peer, so ask only while it matters.
	for err = s.subscribe(unix.EPOLL_CTL_MOD, readEvents|unix.EPOLLOUT); !sent && err == nil; {
		s.writer.wait(&s.writable)
		sent, err = s.sendBacklog()
	}
	return errors.Join(err, s.subscribe(unix.EPOLL_CTL_MOD, readEvents))
}

func (s *polledSocket) subscribe(operation int, events uint32) error {
	return unix.EpollCtl(s.poller.epoll, operation, s.fd, &unix.EpollEvent{Events: events, Fd: s.id})
}

func (s *polledSocket) closeWrite() { s.shutdown(unix.SHUT_WR) }

func (s *polledSocket) stopReading() {
	s.stopped.Store(true)
	s.shutdown(unix.SHUT_RD)
}

func (s *polledSocket) abort() {
	s.stopped.Store(true)
	s.shutdown(unix.SHUT_RDWR)
}

// shutdown also raises an event, which wakes the waiting tasks.
func (s *polledSocket) shutdown(how int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = unix.Shutdown(s.fd, how)
}

func (s *polledSocket) Close() error {
	s.poller.forget(s)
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
