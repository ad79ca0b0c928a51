package pgwire_test

import (
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/jackc/pgx/v5/pgconn"
)

// A rawClient sends exactly the messages that it is told to. It uses the older,
// independent pgproto3.
type rawClient struct {
	t        testing.TB
	conn     net.Conn
	frontend *pgproto3.Frontend
	pid      uint32
	trace    []string
}

func newRawClient(t testing.TB, conn net.Conn) *rawClient {
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &rawClient{t: t, conn: conn, frontend: pgproto3.NewFrontend(pgproto3.NewChunkReader(conn), conn)}
}

func logInRaw(t testing.TB, config *pgconn.Config) *rawClient {
	conn := must(pgconn.ConnectConfig(bounded(t), config))
	// After a slow write, pgconn reads in the background, and would take the first reply.
	if err := conn.SyncConn(bounded(t)); err != nil {
		t.Fatal(err)
	}
	hijacked := must(conn.Hijack())
	client := newRawClient(t, hijacked.Conn)
	client.pid = hijacked.PID
	return client
}

func (p *proxy) raw(t testing.TB, options ...string) *rawClient {
	return logInRaw(t, &p.config(options...).Config)
}

// encodeLine gives the message for a line of a script: a type, then fields split by "|".
func encodeLine(line string) []byte {
	fields := append(strings.Split(strings.TrimSpace(line[1:]), "|"), "")
	var message pgproto3.FrontendMessage
	switch line[0] {
	case 'Q':
		message = &pgproto3.Query{String: fields[0]}
	case 'P':
		message = &pgproto3.Parse{Name: fields[0], Query: fields[1]}
	case 'B':
		bind := &pgproto3.Bind{DestinationPortal: fields[0], PreparedStatement: fields[1]}
		for i := 2; i < len(fields)-1; i++ {
			bind.Parameters = append(bind.Parameters, []byte(fields[i]))
		}
		message = bind
	case 'D':
		message = &pgproto3.Describe{ObjectType: fields[0][0], Name: fields[1]}
	case 'E':
		limit, _ := strconv.Atoi(fields[1])
		message = &pgproto3.Execute{Portal: fields[0], MaxRows: uint32(limit)}
	case 'C':
		message = &pgproto3.Close{ObjectType: fields[0][0], Name: fields[1]}
	case 'F':
		const versionFunction = 89
		message = &pgproto3.FunctionCall{Function: versionFunction}
	case 'd':
		message = &pgproto3.CopyData{Data: []byte(fields[0] + "\n")}
	case 'f':
		message = &pgproto3.CopyFail{Message: fields[0]}
	default:
		return []byte{line[0], 0, 0, 0, 4}
	}
	return must(message.Encode(nil))
}

// play sends the lines in as few writes as it can. "until Type" reads up to such a message.
func (c *rawClient) play(lines ...string) {
	c.t.Helper()
	var batch []byte
	for _, line := range lines {
		awaited, isWait := strings.CutPrefix(line, "until ")
		if !isWait {
			batch = append(batch, encodeLine(line)...)
			continue
		}
		c.write(batch)
		batch = nil
		if !c.readUntil(awaited) {
			c.t.Fatalf("no %s came after:\n%s", awaited, strings.Join(c.trace, "\n"))
		}
	}
	c.write(batch)
}

// write ignores errors, which show as a trace that ends early.
func (c *rawClient) write(p []byte) { _, _ = c.conn.Write(p) }

// readUntil adds to the trace up to a line that contains text. It reports false if the
// connection ends first.
func (c *rawClient) readUntil(text string) bool {
	for {
		message, err := c.frontend.Receive()
		if err != nil {
			return false
		}
		line := describe(message)
		c.trace = append(c.trace, line)
		if strings.Contains(line, text) {
			return true
		}
	}
}

// rest reads until the connection ends, and returns what came.
func (c *rawClient) rest() string {
	c.trace = nil
	c.readUntil("\x00")
	return strings.Join(c.trace, "\n")
}

// describe leaves out what differs between two connections: process IDs and table OIDs.
func describe(message pgproto3.BackendMessage) string {
	switch m := message.(type) {
	case *pgproto3.NotificationResponse:
		m.PID = 0
	case *pgproto3.RowDescription:
		for i := range m.Fields {
			m.Fields[i].TableOID = 0
		}
	case *pgproto3.DataRow:
		return fmt.Sprintf("DataRow %q", m.Values)
	case *pgproto3.ErrorResponse:
		return fmt.Sprintf("ErrorResponse %s %s %q at %d", m.Severity, m.Code, m.Message, m.Position)
	case *pgproto3.NoticeResponse:
		return fmt.Sprintf("NoticeResponse %s %s %q at %d", m.Severity, m.Code, m.Message, m.Position)
	}
	return string(must(json.Marshal(message)))
}
