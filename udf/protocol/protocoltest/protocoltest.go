// Package protocoltest plays the functions' part, for tests without Postgres. It is written apart from
// package protocol, whose tests also compare both with the real functions.
package protocoltest

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
)

// Arguments are those of pgtags.pack. A nil pointer is NULL.
type Arguments struct {
	AnswerKind                         sql.AnswerKind
	Name, Hours, Culture, Model, Group string
	Known                              []string
	Lat, Lon, Threshold                *float64
	TopK                               *int32
}

// Pack is pgtags.pack.
func (a Arguments) Pack() string {
	return string(slices.Concat([]byte(a.Name+"\x00"+a.Hours+"\x00"+a.Culture+"\x00"),
		coordinate(a.Lat), coordinate(a.Lon), sql.AppendTextArray(nil, a.Known), []byte{0}, nullable(a.Threshold), nullable(a.TopK),
		[]byte(a.Model+"\x00"+a.Group), []byte{0, byte(a.AnswerKind)}))
}

func coordinate(value *float64) []byte {
	if value == nil {
		return bytes.Repeat([]byte{0xff}, 8)
	}
	return nullable(value)[1:]
}

func nullable[T float64 | int32](value *T) []byte {
	if value == nil {
		return []byte{0}
	}
	encoded, _ := binary.Append([]byte{1}, binary.BigEndian, *value) // both types have a fixed size
	return encoded
}

// Window is array_send of packed calls.
func Window(calls []string) string {
	const bytea = 17
	window, _ := binary.Append(nil, binary.BigEndian, []int32{1, 0, bytea, int32(len(calls)), 1}) // the type has a fixed size
	for _, call := range calls {
		window = append(binary.BigEndian.AppendUint32(window, uint32(len(call))), call...)
	}
	return string(window)
}

// Secret seals the messages here.
var Secret = []byte("a secret for tests")

// Message is the notice of a request in the clear, from the backend with a pid.
func Message(kind protocol.Kind, pid uint32, body string) []byte {
	letter, nonce := bytes.ToLower([]byte{byte(kind)}), []byte(rand.Text()[:16])
	plain := slices.Concat(binary.BigEndian.AppendUint32(nil, pid), []byte(body), []byte{1, 0, 0})
	keys := sha512.Sum512(Secret)
	mac := hmac.New(sha256.New, keys[:32])
	mac.Write(slices.Concat(letter, nonce, plain))
	return fmt.Appendf(nil, "%d%s%x%x%x", protocol.Version, letter, nonce, mac.Sum(nil)[:16], plain)
}

// Request is a [Message] that has been opened.
func Request(kind protocol.Kind, pid uint32, body string) protocol.Request {
	envelope, _ := protocol.ParseEnvelope(Message(kind, pid, body))
	request, authentic := envelope.Open(protocol.NewKeys(Secret))
	if !authentic {
		panic("a request for tests is not authentic")
	}
	return request
}
