package protocol

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
)

// A Kind says what a request is for.
type Kind byte

// The kinds of request.
const (
	KindAsk      Kind = 'A' // a packed call
	KindModel    Kind = 'M' // the model to have ready; then nothing, or a culture to check as a text
	KindFunction Kind = 'F' // a call of similar_tags or translate_tag
	KindTraining Kind = 'T' // a step of pgtags.train
	KindReport   Kind = 'R' // the result of a step of read-ahead
	KindRights   Kind = 'D' // the same, with a header that says whether arguments are hidden from the role
	KindPart     Kind = 'P' // a part of a model's file
	KindRestore  Kind = 'S' // a packed call for the starter model, with no header, sealed with the restore key
	KindPing     Kind = 'H' // nothing, with no header
)

const (
	nonceBytes   = 16
	tagBytes     = 16
	lowerCase    = 'a' - 'A'
	replyLetter  = '='
	replyPadding = 32
)

// Keys seal the messages of one database.
type Keys struct {
	authentication, encryption []byte
	signing                    [sha256.Size]byte
}

// NewKeys takes the row of pgtags.secret.
func NewKeys(secret []byte) *Keys {
	both := sha512.Sum512(secret)
	return &Keys{both[:sha256.Size], both[sha256.Size:], sha256.Sum256(slices.Concat(secret, []byte("signing")))}
}

func (k *Keys) tag(letter byte, nonce [nonceBytes]byte, plaintext []byte) []byte {
	mac := hmac.New(sha256.New, k.authentication)
	mac.Write(append([]byte{letter}, nonce[:]...))
	mac.Write(plaintext)
	return mac.Sum(nil)[:tagBytes]
}

// mask encrypts or decrypts in place.
func (k *Keys) mask(tag, text []byte) {
	seed := slices.Grow(slices.Concat(k.encryption, tag), 4)
	for at := 0; at < len(text); at += sha512.Size {
		block := sha512.Sum512(binary.BigEndian.AppendUint32(seed, uint32(at/sha512.Size)))
		subtle.XORBytes(text[at:], text[at:], block[:])
	}
}

// An Envelope is a message that has the form of a request, and may be authentic.
type Envelope struct {
	letter    byte
	nonce     [nonceBytes]byte
	tag, body []byte
}

// ParseEnvelope reports false unless a message looks like a request. The start of one is enough, though that cannot be opened.
func ParseEnvelope(message []byte) (Envelope, bool) {
	if len(message) < 2+2*(nonceBytes+tagBytes) || message[0] != '0'+Version {
		return Envelope{}, false
	}
	raw, err := hex.AppendDecode(nil, message[2:len(message)&^1])
	if err != nil {
		return Envelope{}, false
	}
	return Envelope{message[1], [nonceBytes]byte(raw), raw[nonceBytes : nonceBytes+tagBytes], raw[nonceBytes+tagBytes:]}, true
}

var firstVersion = regexp.MustCompile(`^[A-Z][0-9a-f]{32}`)

// IsOfOlderSchema recognises the messages of functions that have not been upgraded.
func IsOfOlderSchema(message []byte) bool { return firstVersion.Match(message) }

// Kind is readable before the envelope is opened, since it decides which keys to use.
func (e Envelope) Kind() Kind { return Kind(e.letter &^ lowerCase) }

// A Request is the content of an authentic envelope.
type Request struct {
	Kind Kind
	Body string

	keys  *Keys
	nonce [nonceBytes]byte
	pid   uint32
}

// Open reports false unless the envelope was sealed with these keys, which may be nil.
func (e Envelope) Open(keys *Keys) (Request, bool) {
	if keys == nil {
		return Request{}, false
	}
	body := e.body
	if e.letter&lowerCase == 0 {
		body = bytes.Clone(body)
		keys.mask(e.tag, body)
	}
	if !hmac.Equal(e.tag, keys.tag(e.letter, e.nonce, body)) {
		return Request{}, false
	}
	body = bytes.TrimRight(body, "\x00")
	if len(body) < 5 || e.letter == replyLetter {
		return Request{}, false
	}
	return Request{Kind: e.Kind(), Body: string(body[4 : len(body)-1]), keys: keys, nonce: e.nonce, pid: binary.BigEndian.Uint32(body)}, true
}

// Keys are those that opened the request.
func (r Request) Keys() *Keys { return r.keys }

// seal gives the tag and the ciphertext of a reply. Spaces hide the length of an answer.
func (r Request) seal(json, blob []byte) []byte {
	padding := bytes.Repeat([]byte{' '}, replyPadding-1-len(json)%replyPadding)
	sealed := slices.Concat(make([]byte, tagBytes), json, padding, []byte{0}, blob)
	tag, text := sealed[:tagBytes], sealed[tagBytes:]
	copy(tag, r.keys.tag(replyLetter, r.nonce, text))
	r.keys.mask(tag, text)
	return sealed
}
