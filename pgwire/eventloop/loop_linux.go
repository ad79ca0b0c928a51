package eventloop

import (
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	readEvents = unix.EPOLLIN | unix.EPOLLRDHUP | unix.EPOLLET
	endEvents  = unix.EPOLLRDHUP | unix.EPOLLHUP | unix.EPOLLERR

	// The runtime preempts a goroutine that has not yielded for 10 ms, and its monitor
	// thread then wakes every 20 µs for a while. Yielding sooner is cheaper.
	yieldInterval = 5 * time.Millisecond
)

// A Loop resumes tasks when their sockets are ready. Its methods are safe for concurrent use.
type Loop struct {
	epoll int
	stop  int // an eventfd, registered with ID 0

	mu      sync.Mutex
	sockets map[int32]*socket // by ID, since descriptors are reused at once
	lastID  int32

	// These belong to the goroutine that is running the loop.
	waiter    eventWaiter
	runnable  []*Task
	started   int  // how many of runnable
	gathering bool // tasks leave their output for sendGathered
	gathered  []*socket
	lastYield time.Time
}

// New starts a loop.
func New() (*Loop, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create epoll instance: %w", err)
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err == nil {
		err = unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, stop, &unix.EpollEvent{Events: unix.EPOLLIN})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("create eventfd: %w", err), unix.Close(stop), unix.Close(epoll))
	}
	l := &Loop{epoll: epoll, stop: stop, sockets: map[int32]*socket{}}
	go l.run()
	return l, nil
}

// Close ends the loop, which must have no sockets left.
func (l *Loop) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = unix.Write(l.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0})
}

func (l *Loop) run() {
	loop := l.run
	for {
		for l.started < len(l.runnable) {
			t := l.runnable[l.started]
			l.runnable[l.started] = nil
			l.started++
			if !t.run(loop) {
				return
			}
		}
		l.runnable, l.started = l.runnable[:0], 0
		if len(l.gathered) > 0 {
			l.sendGathered()
			continue
		}
		if time.Since(l.lastYield) > yieldInterval {
			runtime.Gosched()
			l.lastYield = time.Now()
		}
		if !l.collect(l.waiter.wait(l.epoll)) {
			_, _ = unix.Close(l.stop), unix.Close(l.epoll)
			return
		}
		l.gathering = len(l.runnable) > 1
	}
}

// sendGathered sends the output of a round of tasks, and makes them runnable again.
// A send runs the kernel's whole network stack and often the receiver too, so a task
// that follows one finds the processor's caches cold.
func (l *Loop) sendGathered() {
	for _, s := range l.gathered {
		_, _ = s.sendBacklog() // The task meets any error again.
		l.runnable = append(l.runnable, s.writer)
	}
	clear(l.gathered)
	l.gathered, l.gathering = l.gathered[:0], false
}

// collect makes the tasks that waited for events runnable. It reports false after Close.
func (l *Loop) collect(events []unix.EpollEvent) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, event := range events {
		if event.Fd == 0 {
			return false
		}
		s := l.sockets[event.Fd]
		if s == nil {
			continue
		}
		if event.Events&endEvents != 0 {
			s.ended.Store(true)
		}
		if event.Events&(unix.EPOLLIN|endEvents) != 0 {
			l.wake(&s.readable)
		}
		if event.Events&(unix.EPOLLOUT|endEvents) != 0 {
			l.wake(&s.writable)
		}
	}
	return true
}

func (l *Loop) wake(s *signal) {
	if t := s.raise(); t != nil {
		l.runnable = append(l.runnable, t)
	}
}

// Adopt moves a TCP or Unix connection from Go's poller to this loop, and closes the original. If it fails, the original stays open.
func (l *Loop) Adopt(conn net.Conn, reader, writer *Task) (Conn, error) {
	fd, err := duplicate(conn.(syscall.Conn))
	if err != nil {
		return nil, fmt.Errorf("duplicate socket: %w", err)
	}
	s := &socket{loop: l, fd: fd, reader: reader, writer: writer}
	l.register(s)
	if err := s.subscribe(unix.EPOLL_CTL_ADD, readEvents); err != nil {
		return nil, errors.Join(fmt.Errorf("watch socket: %w", err), s.Close())
	}
	_ = conn.Close() // The duplicate keeps the socket open.
	return s, nil
}

func duplicate(conn syscall.Conn) (fd int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }); closed != nil {
		return 0, net.ErrClosed
	}
	return fd, err
}

func (l *Loop) register(s *socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s.id == 0 || l.sockets[s.id] != nil {
		l.lastID++
		s.id = l.lastID
	}
	l.sockets[s.id] = s
}

func (l *Loop) forget(s *socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.sockets, s.id)
}
