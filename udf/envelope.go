package udf

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
)

// The kinds of message that pgtags.exchange sends.
const (
	kindAsk         = 'A' // a call's arguments
	kindModel       = 'M' // nothing but the model to have ready
	kindFunction    = 'F' // a call of similar_tags or translate_tag
	kindTraining    = 'T' // a step of pgtags.train
	kindReport      = 'R' // the result of a step of read-ahead, in the clear
	kindPart        = 'P' // a part of a model's file, in the clear
	kindPrivatePart = 'Q' // a part of a file that holds training rows
	kindRestore     = 'S' // a call for the starter model, sealed with the restore key
	kindWant        = 'W' // the number of frames received so far
)

const (
	ticketDigits    = 32
	addressDigits   = 16
	signatureDigits = 24
)

// An envelope is a signed message: its kind, then in hexadecimal its ticket, signature and
// body. Postgres has SHA-2 built in but no cipher or HMAC, so both are made from that.
type envelope struct {
	kind      byte
	ticket    string
	signature []byte
	// signed is the kind and then the body.
	signed []byte
}

func parseEnvelope(message []byte) (envelope, bool) {
	const header = 1 + ticketDigits + signatureDigits
	if len(message) < header {
		return envelope{}, false
	}
	e := envelope{kind: message[0], ticket: string(message[1 : 1+ticketDigits]), signature: message[1+ticketDigits : header]}
	// The ticket goes back in a comment, which a line break would end.
	if _, err := hex.DecodeString(e.ticket); err != nil {
		return envelope{}, false
	}
	// Of a message that is too large, only the start comes. It is an envelope, but not an authentic one.
	digits := message[header:]
	var err error
	e.signed, err = hex.AppendDecode([]byte{e.kind}, digits[:len(digits)&^1])
	return e, err == nil
}

// A ticketKey serves one message and its reply.
type ticketKey [sha256.Size]byte

func (e envelope) key(secret []byte) ticketKey {
	ticket, _ := hex.DecodeString(e.ticket) // checked by parseEnvelope
	return sha256.Sum256(slices.Concat(secret, ticket))
}

// open gives the body in the clear, if the message was signed with the secret.
func (e envelope) open(secret []byte) ([]byte, bool) {
	key := e.key(secret)
	if secret == nil || !hmac.Equal(e.signature, key.sign(e.signed)) {
		return nil, false
	}
	body := e.signed[1:]
	for at := 0; e.kind != kindReport && e.kind != kindPart && at < len(body); at += sha512.Size {
		stream := sha512.Sum512(binary.BigEndian.AppendUint32(key[:], uint32(at/sha512.Size)))
		subtle.XORBytes(body[at:], body[at:], stream[:])
	}
	return body, true
}

func (k ticketKey) sign(message []byte) []byte {
	digest := sha256.Sum256(message)
	signature := sha256.Sum256(append(k[:], digest[:]...))
	return hex.AppendEncode(nil, signature[:signatureDigits/2])
}

// frames cuts a reply into signed SQL comments of at most size bytes, since
// pg_stat_get_activity silently cuts longer queries.
func (e envelope) frames(secret, reply []byte, size int) []string {
	key, rest := e.key(secret), escapeBytes(reply)
	var frames []string
	for len(rest) > 0 {
		address := fmt.Sprintf("--%s:%d:", e.ticket[:addressDigits], len(frames))
		n := min(len(rest), size-len(address)-signatureDigits-1)
		piece := "+" + string(rest[:n])
		if rest = rest[n:]; len(rest) == 0 {
			piece = "." + piece[1:]
		}
		frames = append(frames, address+string(key.sign([]byte(address+piece)))+piece)
	}
	return frames
}

// escapeBytes writes bytea's escape format in printable ASCII, which suits any encoding
// and cannot end a comment.
func escapeBytes(raw []byte) []byte {
	escaped := make([]byte, 0, len(raw)+len(raw)/8)
	for _, c := range raw {
		switch {
		case c == '\\':
			escaped = append(escaped, c, c)
		case c < ' ' || c > '~':
			escaped = append(escaped, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		default:
			escaped = append(escaped, c)
		}
	}
	return escaped
}
