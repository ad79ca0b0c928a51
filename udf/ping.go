package udf

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	// Ping passes at once if a call was answered within answerLifetime. A trial call would have to
	// queue behind a busy pooler's clients.
	answerLifetime = time.Second
	pingTimeout    = 30 * time.Second
)

// Ping fails unless a call can be answered, on the server that a new client would reach.
func (e *Engine) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	server, err := e.servers.Current(ctx)
	if err != nil {
		return err
	}
	c := channel{caller: server.Join(e.database, pingClient{})}
	defer c.caller.Close()
	if c.caller.AnsweredWithin(answerLifetime) {
		return nil
	}
	conn, err := server.Connect(ctx, e.database, func(notice *pgconn.Notice) {
		c.receive(ctx, []byte(notice.Message), func(context.Context, protocol.Request) protocol.Reply { return protocol.Reply{} })
	})
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for c.caller.ReadKeys(ctx) == nil {
		if fault := c.caller.Fault(); fault != nil {
			return fmt.Errorf("calls cannot be answered: %w", fault)
		}
		if ctx.Err() != nil {
			return fmt.Errorf("wait for the service connection: %w", ctx.Err())
		}
	}
	return conn.Exec(ctx, "SELECT pgtags.ping()").Close()
}

type pingClient struct{}

func (pingClient) Idle() bool    { return false }
func (pingClient) Stalled() bool { return false }
