//go:build unix

package e2e

import (
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A rawClient is built on pgproto3 v2, a codec that the proxy itself does not use.
type rawClient struct{ *pgproto3.Frontend }

func dialRaw(t *testing.T, config *pgx.ConnConfig) rawClient {
	t.Helper()
	conn, err := net.Dial("tcp", net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	c := rawClient{pgproto3.NewFrontend(pgproto3.NewChunkReader(conn), conn)}
	c.exchange(t, 0, &pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersionNumber,
		Parameters:      map[string]string{"user": "raw", "database": config.Database},
	})
	return c
}

func (c rawClient) simple(t *testing.T, query string) [][]string {
	t.Helper()
	return c.exchange(t, pgtype.TextFormatCode, &pgproto3.Query{String: query})
}

// extended sends no Describe, so the proxy sees no row description.
func (c rawClient) extended(t *testing.T, query string, format int16) [][]string {
	t.Helper()
	return c.exchange(t, format,
		&pgproto3.Parse{Query: query}, &pgproto3.Bind{ResultFormatCodes: []int16{format}}, &pgproto3.Execute{}, &pgproto3.Sync{})
}

// exchange returns the array in the second column of each row.
func (c rawClient) exchange(t *testing.T, format int16, messages ...pgproto3.FrontendMessage) (arrays [][]string) {
	t.Helper()
	for _, message := range messages {
		check(t, c.Send(message))
	}
	for {
		message, err := c.Receive()
		check(t, err)
		switch m := message.(type) {
		case *pgproto3.AuthenticationCleartextPassword:
			check(t, c.Send(&pgproto3.PasswordMessage{Password: "raw"}))
		case *pgproto3.DataRow:
			arrays = append(arrays, decodeArray(t, format, m.Values[1]))
		case *pgproto3.ErrorResponse, *pgproto3.NoticeResponse:
			t.Fatalf("%+v", m)
		case *pgproto3.ReadyForQuery:
			return arrays
		}
	}
}
