package pgwire

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
)

// The first four bytes of a start-up packet's body are a protocol version or one of these codes.
const (
	codeCancel = 1234<<16 | 5678
	codeSSL    = 1234<<16 | 5679
	codeGSS    = 1234<<16 | 5680

	version30 = 3 << 16
	version32 = 3<<16 | 2
)

// extensionPrefix marks start-up parameters that change the protocol.
const extensionPrefix = "_pq_."

// readPacket reads a start-up packet, and not a byte more.
func readPacket(from io.Reader, limit int) (code uint32, body []byte, err error) {
	var header [8]byte
	if _, err := io.ReadFull(from, header[:4]); err != nil {
		return 0, nil, err
	}
	length := int64(binary.BigEndian.Uint32(header[:]))
	if length < int64(len(header)) || length > int64(limit) {
		return 0, nil, protocolViolation("invalid length of start-up packet: %d bytes, with a limit of %d", length, limit)
	}
	if _, err := io.ReadFull(from, header[4:]); err != nil {
		return 0, nil, err
	}
	body = make([]byte, length-int64(len(header)))
	_, err = io.ReadFull(from, body)
	return binary.BigEndian.Uint32(header[4:]), body, err
}

func encodePacket(code uint32, body []byte) []byte {
	packet := binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))
	return append(binary.BigEndian.AppendUint32(packet, code), body...)
}

// A startup is a client's StartupMessage.
type startup struct {
	version        uint32
	user, database string
	parameters     []byte   // names and values as sent, without the extensions
	extensions     []string // all are declined, since the proxy could not follow what they change
}

func parseStartup(version uint32, body []byte) (*startup, error) {
	if version>>16 != 3 {
		return nil, &fatalError{
			code:    pgerrcode.FeatureNotSupported,
			message: "unsupported frontend protocol: pgtags supports 3.0 to 3.2",
		}
	}
	s := &startup{version: version}
	d := decoder{rest: body}
	for name := string(d.text()); name != ""; name = string(d.text()) {
		value := string(d.text())
		switch {
		case strings.HasPrefix(name, extensionPrefix):
			s.extensions = append(s.extensions, name)
			continue
		case name == "user":
			s.user = value
		case name == "database":
			s.database = value
		}
		s.parameters = appendParameter(s.parameters, name, value)
	}
	if d.failed || len(d.rest) > 0 {
		return nil, protocolViolation("invalid start-up packet layout: expected terminator as last byte")
	}
	if s.database == "" {
		s.database = s.user
	}
	return s, nil
}

func appendParameter(dst []byte, name, value string) []byte {
	return append(append(dst, terminated(name)...), terminated(value)...)
}

// encode gives the packet for the server. Postgres applies parameters in order, and
// after "options", so the settings win over the client's.
func (s *startup) encode(version uint32, settings map[string]string) []byte {
	body := slices.Clone(s.parameters)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		body = appendParameter(body, name, settings[name])
	}
	return encodePacket(version, append(body, 0))
}

// negotiation gives the NegotiateProtocolVersion that the client is due, if any.
func (s *startup) negotiation(agreed uint32) []byte {
	if agreed == s.version && len(s.extensions) == 0 {
		return nil
	}
	body := binary.BigEndian.AppendUint32(nil, agreed)
	body = binary.BigEndian.AppendUint32(body, uint32(len(s.extensions)))
	for _, name := range s.extensions {
		body = append(body, terminated(name)...)
	}
	return encodeMessage(msgNegotiateVersion, body)
}
