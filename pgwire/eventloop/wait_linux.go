package eventloop

import (
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pollLimit is a few times what it costs to put a thread to sleep and wake it.
	pollLimit = 100 * time.Microsecond

	maxPollBackoff = 1024

	// minLoneEvents keeps the loop from polling while other sessions could use the core.
	minLoneEvents = 16
)

// An eventWaiter waits on epoll. While lone events follow each other within pollLimit,
// as between a client and a server that are both close, it polls instead of sleeping.
// Each poll that comes to nothing doubles the number of waits before the next, so a
// distant server, a slow statement or a busy machine makes it all but stop.
type eventWaiter struct {
	events        [128]unix.EpollEvent
	lone          int // waits in a row that gave one event
	skip, backoff int
}

// wait may return no events.
func (w *eventWaiter) wait(epoll int) []unix.EpollEvent {
	n := 0
	if w.skip > 0 {
		w.skip--
	} else if w.lone >= minLoneEvents {
		n = w.poll(epoll)
	}
	if n <= 0 {
		n, _ = unix.EpollWait(epoll, w.events[:], -1) // The only possible error is EINTR.
	}
	w.lone++
	if n > 1 {
		w.lone = 0
	}
	return w.events[:max(n, 0)]
}

func (w *eventWaiter) poll(epoll int) int {
	for start := time.Now(); ; {
		// The process that is to answer may be waiting for this core.
		_, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
		n, _ := unix.EpollWait(epoll, w.events[:], 0)
		if time.Since(start) > pollLimit {
			w.backoff = min(2*w.backoff+1, maxPollBackoff)
			w.skip = w.backoff
			return n
		}
		if n > 0 {
			w.backoff /= 2
			return n
		}
	}
}
