package pgwire

import (
	"fmt"

	"github.com/jackc/pgerrcode"
)

// A fatalError is the proxy's own reason to end a connection. The client gets it as
// an ErrorResponse; the cause goes only to the log.
type fatalError struct {
	code, message, hint string
	cause               error
}

var (
	errShutdown = &fatalError{
		code:    pgerrcode.AdminShutdown,
		message: "terminating connection because pgtags is shutting down",
	}
	errServerLost = &fatalError{
		code:    pgerrcode.ConnectionFailure,
		message: "pgtags lost its connection to the Postgres server",
		hint:    "Connect again. The server may have crashed or restarted.",
	}
)

func protocolViolation(format string, args ...any) *fatalError {
	return &fatalError{code: pgerrcode.ProtocolViolation, message: fmt.Sprintf(format, args...)}
}

func internalError(cause error) *fatalError {
	return &fatalError{
		code:    pgerrcode.InternalError,
		message: "terminating connection because of an internal error in pgtags",
		hint:    "The pgtags log has the cause.",
		cause:   cause,
	}
}

func (e *fatalError) Error() string {
	if e.cause != nil {
		return e.message + ": " + e.cause.Error()
	}
	return e.message
}

func (e *fatalError) encode() []byte {
	return Notice{Severity: "FATAL", Code: e.code, Message: e.message, Hint: e.hint}.encode(msgError)
}
