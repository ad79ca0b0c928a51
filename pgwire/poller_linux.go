package pgwire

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

// A poller is an epoll loop that resumes tasks when their sockets are ready.
type poller struct {
	epoll int
	stop  int // an eventfd, registered with ID 0

	mu      sync.Mutex
	sockets map[int32]*polledSocket // by ID, since descriptors are reused at once
	lastID  int32

	// These belong to the goroutine that is running the loop.
	waiter    eventWaiter
	runnable  []*task
	started   int  // how many of runnable
	gathering bool // tasks leave their output for sendGathered
	gathered  []*polledSocket
	lastYield time.Time
}

func newPoller() (*poller, error) {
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
	p := &poller{epoll: epoll, stop: stop, sockets: map[int32]*polledSocket{}}
	go p.loop()
	return p, nil
}

// close ends the loop, which must have no sockets left.
func (p *poller) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = unix.Write(p.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0})
}

func (p *poller) loop() {
	loop := p.loop
	for {
		for p.started < len(p.runnable) {
			t := p.runnable[p.started]
			p.runnable[p.started] = nil
			p.started++
			if !t.run(loop) {
				return
			}
		}
		p.runnable, p.started = p.runnable[:0], 0
		if len(p.gathered) > 0 {
			p.sendGathered()
			continue
		}
		if time.Since(p.lastYield) > yieldInterval {
			runtime.Gosched()
			p.lastYield = time.Now()
		}
		if !p.collect(p.waiter.wait(p.epoll)) {
			_, _ = unix.Close(p.stop), unix.Close(p.epoll)
			return
		}
		p.gathering = len(p.runnable) > 1
	}
}

// sendGathered sends the output of a round of tasks, and makes them runnable again.
// A send runs the kernel's whole network stack and often the receiver too, so a task
// that follows one finds the processor's caches cold.
func (p *poller) sendGathered() {
	for _, s := range p.gathered {
		_, _ = s.sendBacklog() // The task meets any error again.
		p.runnable = append(p.runnable, s.writer)
	}
	clear(p.gathered)
	p.gathered, p.gathering = p.gathered[:0], false
}

// collect makes the tasks that waited for events runnable. It reports false after close.
func (p *poller) collect(events []unix.EpollEvent) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range events {
		if event.Fd == 0 {
			return false
		}
		s := p.sockets[event.Fd]
		if s == nil {
			continue
		}
		if event.Events&endEvents != 0 {
			s.ended.Store(true)
		}
		if event.Events&(unix.EPOLLIN|endEvents) != 0 {
			p.wake(&s.readable)
		}
		if event.Events&(unix.EPOLLOUT|endEvents) != 0 {
			p.wake(&s.writable)
		}
	}
	return true
}

func (p *poller) wake(s *signal) {
	if t := s.raise(); t != nil {
		p.runnable = append(p.runnable, t)
	}
}

// adopt moves a link, which must be a plain socket, from Go's poller to this one.
func (p *poller) adopt(l *link, reader, writer *task) error {
	fd, err := duplicate(l.socket.Conn.(syscall.Conn))
	if err != nil {
		return fmt.Errorf("duplicate socket: %w", err)
	}
	s := &polledSocket{poller: p, fd: fd, reader: reader, writer: writer}
	p.register(s)
	if err := s.subscribe(unix.EPOLL_CTL_ADD, readEvents); err != nil {
		return errors.Join(fmt.Errorf("watch socket: %w", err), s.Close())
	}
	l.socket.transport = s
	return l.socket.Conn.Close()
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

func (p *poller) register(s *polledSocket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s.id == 0 || p.sockets[s.id] != nil {
		p.lastID++
		s.id = p.lastID
	}
	p.sockets[s.id] = s
}

func (p *poller) forget(s *polledSocket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sockets, s.id)
}
