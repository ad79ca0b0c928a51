package eventloop

import (
	"iter"
	"sync/atomic"
)

// turnBytes is how much a task may read in one turn on a loop.
const turnBytes = 512 << 10

// A Task is straight-line code that reads one connection and writes another. Its zero value is ready to start.
type Task struct {
	resume func() (*signal, bool)
	yield  func(*signal) bool

	loop      func() // the loop whose goroutine is running the task, if any
	bytesRead int    // in this turn
	blocks    int    // calls of Block that have not returned
}

// Start runs body, at first on a goroutine of its own.
func (t *Task) Start(body func()) {
	t.resume, _ = iter.Pull(func(yield func(*signal) bool) {
		t.yield = yield
		body()
	})
	go t.run(nil)
}

// Block runs work off the loop, so that it may block or take long. It stays off, even if work waits for
// a connection. Only the task itself may call it.
func (t *Task) Block(work func()) {
	t.blocks++
	defer func() { t.blocks-- }()
	t.leaveLoop()
	work()
}

// run resumes the task until it waits or ends. It reports whether the calling
// goroutine is still the one that runs loop.
func (t *Task) run(loop func()) bool {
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
func (t *Task) leaveLoop() {
	if t.loop != nil {
		go t.loop()
		t.loop = nil
	}
}

// countRead takes a task that keeps finding input off the loop.
func (t *Task) countRead(n int) {
	t.bytesRead += n
	if t.bytesRead > turnBytes {
		t.leaveLoop()
	}
}

// wait returns once the signal has been raised, and lowers it.
func (t *Task) wait(s *signal) {
	t.yield(s)
	if t.blocks > 0 {
		t.leaveLoop()
	}
}

// pause returns when the loop, on which the task must be, runs it again.
func (t *Task) pause() { t.yield(nil) }

// A signal tells one task that a socket may be ready.
type signal struct {
	state atomic.Pointer[Task] // nil, raised, or the task that waits
}

var raised = new(Task)

// raise returns the task to resume, if one was waiting. Only one loop may call it.
func (s *signal) raise() *Task {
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
func (s *signal) park(t *Task) bool {
	return s.state.CompareAndSwap(nil, t) || !s.lower()
}
