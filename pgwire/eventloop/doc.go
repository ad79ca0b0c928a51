// Package eventloop runs straight-line socket code on epoll loops, with fewer system calls than goroutines need.
//
// As a goroutine on Go's own poller, each relayed message costs a failed read, extra epoll calls and often
// the wake-up of a second thread. A [Task] is a coroutine instead, which a [Loop] resumes on its own thread.
// A message then costs a share of one epoll_wait, one recv and one send.
//
// Give a connection to [Loop.Adopt], with the task that reads it and the task that writes it, and then start both.
//
// A task on a loop holds up all the loop's other tasks. It may wait only for its own connections, and may
// hold no lock while it does. Anything else that can block or take long belongs inside [Task.Block].
//
// On systems other than Linux, each task is simply a goroutine.
package eventloop
