package udf

import (
	"context"
	"slices"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/service"
)

// A channel opens the requests of one backend, and sends it the replies.
type channel struct {
	caller     *service.Caller
	restoreKey string
	encoding   *pgencoding.Encoding
	// fault is why the statement's last request was left unanswered, when the service connection is not the cause.
	fault *service.UnavailableError
}

var errNotAuthentic = &service.UnavailableError{
	Message: "the call is not sealed with this database's secret", Hint: "Table pgtags.secret must have a row that is committed.",
}

// receive handles a message from a function, and reports false for anything else.
func (c *channel) receive(ctx context.Context, message []byte, respond func(context.Context, protocol.Request) protocol.Reply) bool {
	envelope, ok := protocol.ParseEnvelope(message)
	if !ok {
		older := protocol.IsOfOlderSchema(message)
		if older {
			c.fault = service.ErrOlderSchema
		}
		return older
	}
	c.caller.Begin()
	keys := c.caller.Keys()
	if envelope.Kind() == protocol.KindRestore {
		keys = protocol.NewKeys([]byte(c.restoreKey))
	}
	request, authentic := envelope.Open(keys)
	if !authentic {
		request, authentic = envelope.Open(c.caller.ReadKeys(ctx))
	}
	if !authentic {
		c.fault = errNotAuthentic
		c.caller.Refuse()
		return true
	}
	c.caller.Send(request.Answer(respond(ctx, request), c.encoding.Spell))
	return true
}

// noReplyErrors are what a function raises when it gets no reply, in this release and the first.
// The function can only guess at the cause.
var noReplyErrors = []string{
	"this connection does not pass through the pgtags proxy", "the pgtags proxy did not answer",
	"the pgtags proxy has no service connection to this server",
}

// explain gives an error with the true cause in place of one of noReplyErrors, and nil for any other message.
func (c *channel) explain(message string) *protocol.Error {
	if !slices.Contains(noReplyErrors, message) {
		return nil
	}
	fault := c.caller.Fault()
	if fault == nil {
		fault = c.fault
	}
	if fault == nil {
		fault = &service.UnavailableError{Message: "the reply did not arrive in time", Hint: "Behind a pooler, give the proxy a role of its own, and so a pool of its own."}
	}
	return protocol.NewError(pgerrcode.SystemError, "the pgtags proxy cannot answer: "+fault.Message, fault.Hint)
}
