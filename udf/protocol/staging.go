package protocol

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

// WindowCalls reads a window, which is an array of packed calls as array_send writes it.
// A call that was too long is empty.
func WindowCalls(window string) (calls []string, ok bool) {
	f := Fields{Rest: window}
	dimensions := f.Number(4)
	f.Bytes(8) // whether it has NULLs, and the type
	count := f.Number(4)
	f.Bytes(4) // the lower bound
	for ; count > 0 && !f.Short; count-- {
		calls = append(calls, f.Bytes(int(f.Number(4))))
	}
	return calls, dimensions == 1 && !f.Short && f.Rest == ""
}

// Vouch writes the binary part of a stage step, for one audience. Each of the window's calls has the number
// of its answer, from 1, or 0 to leave it out. No answer may have a byte 1.
//
//	voucher  the first 16 bytes of HMAC(vouching key, audience, window, the rest)
//	numbers  2 bytes for each call
//	answers  with a byte 1 between them
func (k *Keys) Vouch(audience, window string, numbers []uint16, answers []string) []byte {
	var body []byte
	for _, number := range numbers {
		body = binary.BigEndian.AppendUint16(body, number)
	}
	body = append(body, strings.Join(answers, "\x01")...)
	mac := hmac.New(sha256.New, k.vouching[:])
	_, _ = io.WriteString(mac, audience+window) // a hash takes anything
	mac.Write(body)
	return slices.Concat(mac.Sum(nil)[:tagBytes], body)
}
