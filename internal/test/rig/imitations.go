package rig

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"
)

// These relays imitate what providers put in front of Postgres. They speak no TLS.

const (
	cancelCode = 80877102
	// otherPID is flipped in the first byte of a process ID, to make one that no process has.
	otherPID = 0x40
)

// knownSettings are all that RefuseSettings allows in a start-up packet.
var knownSettings = []string{"user", "database", "application_name", "client_encoding", "datestyle", "timezone", "standard_conforming_strings"}

// OwnKeys starts a relay that pools nothing, but gives each client a key with another
// process ID than its backend's. Cancel requests work.
func OwnKeys(ctx context.Context, serverAddr string) (*Relay, error) {
	return startRelay(ctx, serverAddr, func(client, server *net.TCPConn) {
		packet, err := readPacket(client, 0)
		if err != nil {
			return
		}
		if len(packet) > 8 && binary.BigEndian.Uint32(packet[4:]) == cancelCode {
			packet[8] ^= otherPID
		}
		relayLogin(client, server, packet, func(message []byte) ([]byte, bool) {
			if message[0] == 'K' {
				message[5] ^= otherPID
			}
			return message, true
		})
	})
}

// A Moment is when in a login a server refuses it.
type Moment string

// The moments of RefuseSettings.
const (
	BeforeAuthentication Moment = "before authentication"
	AfterAuthentication  Moment = "after authentication"
)

// RefuseSettings starts a relay that ends a login with error 0A000 if it has any but the
// commonest start-up settings.
func RefuseSettings(ctx context.Context, serverAddr string, when Moment) (*Relay, error) {
	return startRelay(ctx, serverAddr, func(client, server *net.TCPConn) {
		packet, err := readPacket(client, 0)
		if err != nil {
			return
		}
		refusal := refusalOf(packet)
		if refusal != nil && when == BeforeAuthentication {
			_, _ = client.Write(refusal) // The connection ends either way.
			return
		}
		relayLogin(client, server, packet, func(message []byte) ([]byte, bool) {
			if refusal != nil && message[0] == 'R' && binary.BigEndian.Uint32(message[5:]) == pgproto3.AuthTypeOk {
				return append(message, refusal...), false
			}
			return message, true
		})
	})
}

// refusalOf is nil for a packet without an unknown setting.
func refusalOf(packet []byte) []byte {
	var startup pgproto3.StartupMessage
	_ = startup.Decode(packet[4:]) // A cancel request has no settings.
	for name := range startup.Parameters {
		if !slices.Contains(knownSettings, strings.ToLower(name)) {
			failure := pgproto3.ErrorResponse{Severity: "FATAL", Code: pgerrcode.FeatureNotSupported,
				Message: "Feature not supported: this server doesn't support the option " + name + "."}
			refusal, _ := failure.Encode(nil) // Only a gigabyte is too long.
			return refusal
		}
	}
	return nil
}

// relayLogin sends the client's first packet, and then relays. Until the server is ready
// for a query, its messages pass through edit, which can also end the connection.
func relayLogin(client, server *net.TCPConn, first []byte, edit func(message []byte) (edited []byte, goOn bool)) {
	if _, err := server.Write(first); err != nil {
		return
	}
	bothWays(client, server, func(to, from *net.TCPConn) {
		for ready := from == client; !ready; {
			message, err := readPacket(server, 1)
			if err != nil {
				return
			}
			ready = message[0] == 'Z'
			message, goOn := edit(message)
			if _, err := client.Write(message); err != nil || !goOn {
				return
			}
		}
		_, _ = io.Copy(to, from) // Either side may vanish.
	})
}

// readPacket reads a message whose length comes after so many bytes.
func readPacket(from io.Reader, before int) ([]byte, error) {
	header := make([]byte, before+4)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	body := make([]byte, max(4, binary.BigEndian.Uint32(header[before:]))-4)
	_, err := io.ReadFull(from, body)
	return slices.Concat(header, body), err
}
