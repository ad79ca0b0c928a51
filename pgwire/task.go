package pgwire

import (
	"iter"
	"sync/atomic"
)

// inlineByteBudget is how much a task may read in one turn on a poller's loop.
const inlineByteBudget = 2 * bulkBufferSize

// A task is straight-line code that relays one direction of a session.
//
// As a plain goroutine on Go's own poller, each relayed message costs a failed read,
// extra epoll calls and often the wake-up of a second thread. So a task is a
// coroutine instead, which a poller's loop resumes on its own thread, and a message
// costs a share of one epoll_wait, one recv and one send.
//
// A task on a loop holds up all the loop's sessions. It may wait only through wait,
// may hold no lock while it does, and must call leaveLoop before anything else that
// can block or take long.
type task struct {
	resume func() (*signal, bool)
	yield  func(*signal) bool

	loop      func() // the loop whose goroutine is running the task, if any
	bytesRead int    // in this turn
}

// start runs body, at first on a goroutine of its own.
func (t *task) start(body func()) {
	t.resume, _ = iter.Pull(func(yield func(*signal) bool) {
		t.yield = yield
		body()
	})
	go t.run(nil)
}

// run resumes the task until it waits or ends. It reports whether the calling
// goroutine is still the one that runs loop.
func (t *task) run(loop func()) bool {
	t.loop, t.bytesRead = loop, 0
	for {
		awaited, alive := t.resume()
		onLoop := t.loop != nil
		if !alive || awaited == nil || awaited.park(t) {
			return onLoop
		}
	}
}

// leaveLoop gives the loop to a new goroutine and keeps this one until the next wait.
func (t *task) leaveLoop() {
	if t.loop != nil {
		go t.loop()
		t.loop = nil
	}
}

// countRead takes a task that keeps finding input off the loop.
func (t *task) countRead(n int) {
	if t.bytesRead += n; t.bytesRead > inlineByteBudget {
		t.leaveLoop()
	}
}

// wait returns once the signal has been raised, and lowers it.
func (t *task) wait(s *signal) { t.yield(s) }

// pause returns when the loop, on which the task must be, runs it again.
func (t *task) pause() { t.yield(nil) }

// A signal tells one task that a socket may be ready.
type signal struct {
	state atomic.Pointer[task] // nil, raised, or the task that waits
}

var raised = new(task)

// raise returns the task to resume, if one was waiting. Only one loop may call it.
func (s *signal) raise() *task {
	for {
		switch waiting := s.state.Load(); {
		case waiting == raised:
			return nil
		case waiting != nil:
			s.state.Store(nil)
			return waiting
		case s.state.CompareAndSwap(nil, raised):
			return nil
		}
	}
}

// lower reports whether the signal was raised.
func (s *signal) lower() bool { return s.state.CompareAndSwap(raised, nil) }

// park makes t the waiting task, unless the signal is raised, in which case it is lowered.
func (s *signal) park(t *task) bool {
	return s.state.CompareAndSwap(nil, t) || !s.lower()
}
