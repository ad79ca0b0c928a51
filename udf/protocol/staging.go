package protocol

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

// SignWindow writes the binary part of a stage step, which only one audience can use. The window is an array of
// packed calls. Each has the number of its answer, from 1, or 0 to leave it out. No answer may have a byte 1.
//
//	signature  the first 16 bytes of HMAC(signing key, audience, window, the rest)
//	numbers    2 bytes for each call
//	answers    with a byte 1 between them
func (k *Keys) SignWindow(audience, window string, numbers []uint16, answers []string) []byte {
	var body []byte
	for _, number := range numbers {
		body = binary.BigEndian.AppendUint16(body, number)
	}
	body = append(body, strings.Join(answers, "\x01")...)
	mac := hmac.New(sha256.New, k.signing[:])
	_, _ = io.WriteString(mac, audience+window) // a hash takes anything
	mac.Write(body)
	return slices.Concat(mac.Sum(nil)[:tagBytes], body)
}
