package differential

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const caseTimeout = time.Minute

// A protocol is a way to send statements. The zero value is the simple protocol.
type protocol struct {
	extended bool
	binary   bool   // results
	maxRows  uint32 // for each Execute
	pipeline bool   // send a whole case before reading anything
}

// A client speaks the wire protocol itself, so that it sees every message.
type client struct {
	*pgconn.HijackedConn
	protocol

	// unanswered holds the statement for each ReadyForQuery that is still to come.
	unanswered []statement
}

func dial(t *testing.T, config *pgx.ConnConfig, p protocol) *client {
	t.Helper()
	conn, err := pgconn.ConnectConfig(t.Context(), &config.Config)
	check(t, err)
	check(t, conn.SyncConn(t.Context())) // Stops the background reader that a slow write starts.
	hijacked, err := conn.Hijack()
	check(t, err)
	t.Cleanup(func() { hijacked.Conn.Close() })
	return &client{HijackedConn: hijacked, protocol: p}
}

// run sends a case, and then resets the session as a connection pool would.
func (c *client) run(statements []statement) (*transcript, error) {
	if err := c.Conn.SetDeadline(time.Now().Add(caseTimeout)); err != nil {
		return nil, err
	}
	record := &transcript{}
	for _, s := range statements {
		for i, params := range s.executions() {
			c.send(s, params, i == 0)
			if c.pipeline {
				continue
			}
			if err := c.receive(record); err != nil {
				return record, err
			}
		}
	}
	if err := c.receive(record); err != nil {
		return record, err
	}
	c.send(statement{sql: "ROLLBACK", simple: true}, nil, true)
	c.send(statement{sql: "DISCARD ALL", simple: true}, nil, true)
	return record, c.receive(&transcript{})
}

func (c *client) send(s statement, params []*string, first bool) {
	if !c.extended || s.simple {
		c.Frontend.Send(&pgproto3.Query{String: s.inline(params)})
		c.unanswered = append(c.unanswered, s)
		return
	}

	bind := &pgproto3.Bind{}
	if len(s.params) > 1 {
		bind.PreparedStatement = "repeated"
	}
	if c.binary {
		bind.ResultFormatCodes = []int16{pgproto3.BinaryFormat}
	}
	for _, param := range params {
		var value []byte
		if param != nil {
			value = []byte(*param)
		}
		bind.Parameters = append(bind.Parameters, value)
	}
	if first {
		c.Frontend.Send(&pgproto3.Parse{Name: bind.PreparedStatement, Query: s.sql})
		c.Frontend.Send(&pgproto3.Describe{ObjectType: 'S', Name: bind.PreparedStatement})
	}
	c.Frontend.Send(bind)
	c.Frontend.Send(&pgproto3.Describe{ObjectType: 'P'})
	if s.noSync {
		c.Frontend.Send(&pgproto3.Execute{})
		return
	}
	c.execute()
	c.unanswered = append(c.unanswered, s)
}

// execute holds back the Sync of a row-limited portal, which would close it.
func (c *client) execute() {
	c.Frontend.Send(&pgproto3.Execute{MaxRows: c.maxRows})
	if c.maxRows == 0 {
		c.Frontend.Send(&pgproto3.Sync{})
	} else {
		c.Frontend.Send(&pgproto3.Flush{})
	}
}

func (c *client) receive(record *transcript) error {
	for len(c.unanswered) > 0 {
		if err := c.Frontend.Flush(); err != nil {
			return err
		}
		message, err := c.Frontend.Receive()
		if err != nil {
			return err
		}
		current := c.unanswered[0]
		record.add(message, current)

		switch message.(type) {
		case *pgproto3.PortalSuspended:
			c.execute()
		case *pgproto3.CommandComplete, *pgproto3.ErrorResponse:
			if c.maxRows > 0 && !current.simple {
				c.Frontend.Send(&pgproto3.Sync{})
			}
		case *pgproto3.CopyInResponse:
			c.Frontend.Send(&pgproto3.CopyData{Data: []byte(current.stdin)})
			c.Frontend.Send(&pgproto3.CopyDone{})
		case *pgproto3.ReadyForQuery:
			c.unanswered = c.unanswered[1:]
		}
	}
	return nil
}
