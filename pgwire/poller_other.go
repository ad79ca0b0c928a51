//go:build !linux

package pgwire

// Without epoll, links stay on Go's own poller and each task blocks a goroutine.
type poller struct{}

func newPoller() (*poller, error)               { return &poller{}, nil }
func (*poller) adopt(*link, *task, *task) error { return nil }
func (*poller) close()                          {}
