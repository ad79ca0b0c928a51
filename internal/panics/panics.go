// Package panics turns a panic into an error, so that it costs one piece of work and not the process.
package panics

import (
	"fmt"
	"runtime/debug"
)

// An Error is a panic that was caught. Its text has the stack, so it is for the log and not for a client.
type Error struct {
	value any
	stack []byte
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %v\n%s", e.value, e.stack) }

// Summary is the text without the stack.
func (e *Error) Summary() string { return fmt.Sprint("panic: ", e.value) }

// Catch returns the error of work, or an [*Error] if it panics.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Error{value, debug.Stack()}
		}
	}()
	return work()
}
