package protocol

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strconv"
)

const (
	addressBytes = 6
	// pieceOverhead bounds the bytes that a piece takes in a frame's comment, besides its text.
	pieceOverhead = len("--  :.") + 2*addressBytes + 8
	// maxPieces keeps a frame's statement well within the columns that a SELECT may have.
	maxPieces = 64
)

// A Delivery is a sealed reply, ready to be cut into pieces.
type Delivery struct {
	address, text string
	receipt       int64
	pid           uint32
}

// Answer seals the reply to a request. Spell, unless nil, edits its JSON.
func (r Request) Answer(reply Reply, spell func([]byte) []byte) Delivery {
	json := reply.encode()
	if spell != nil {
		json = spell(json)
	}
	return Delivery{
		address: hex.EncodeToString(r.nonce[:addressBytes]), text: base64.StdEncoding.EncodeToString(r.seal(json, reply.binary())),
		receipt: int64(binary.BigEndian.Uint64(r.nonce[nonceBytes-8:])) >> 2, pid: r.pid,
	}
}

// Pieces is the number of pieces that the reply needs, in frames of that size.
func (d *Delivery) Pieces(frameBytes int) int {
	size := frameBytes - pieceOverhead
	return (len(d.text) + size - 1) / size
}

// NextGate is the gate to close for the backend's next request, given the one that was last closed for it.
func (d *Delivery) NextGate(proxy, last int64) int64 {
	gate := proxy + 2*int64(d.pid)
	if gate == last {
		return gate + 1
	}
	return gate
}

// A Frame gathers pieces and gates into one statement of the service connection.
type Frame struct {
	// Bytes is how much of a statement the server shows.
	Bytes int

	pieces                  int
	comment                 []byte
	closes, opens, receipts []int64
}

// Add puts in a piece, with the gates and the receipt that belong to it, or reports that there is no room.
func (f *Frame) Add(d *Delivery, piece int) bool {
	size := f.Bytes - pieceOverhead
	rest := d.text[piece*size:]
	text, mark := rest, byte('.')
	if len(rest) > size {
		text, mark = rest[:size], '+'
	}
	if f.pieces == maxPieces || len(f.comment)+pieceOverhead+len(text) > f.Bytes {
		return false
	}
	f.pieces++
	f.comment = strconv.AppendInt(append(append(f.comment, ' '), d.address...), int64(piece), 10)
	f.comment = append(append(f.comment, ':', mark), text...)

	receipt := d.receipt + 2*int64(piece)
	f.receipts = append(f.receipts, receipt)
	if piece > 0 {
		f.Open(receipt - 1)
	}
	if mark == '+' {
		f.Close(receipt + 1)
	}
	return true
}

// Close has the statement take a gate, before it opens any.
func (f *Frame) Close(gate int64) { f.closes = append(f.closes, gate) }

// Open has the statement give up a gate.
func (f *Frame) Open(gate int64) { f.opens = append(f.opens, gate) }

// Empty is true of a frame whose statement would do nothing.
func (f *Frame) Empty() bool { return len(f.opens)+len(f.receipts) == 0 }

// Statement writes the frame as SQL. A client can influence only hexadecimal digits and numbers in it.
func (f *Frame) Statement() string {
	text := append(append([]byte("--"), f.comment...), " \nSELECT "...)
	call := func(function string, key int64) {
		text = append(strconv.AppendInt(append(append(text, function...), '('), key, 10), "),"...)
	}
	for _, gate := range f.closes {
		call("pg_try_advisory_lock", gate)
	}
	for _, gate := range f.opens {
		call("pg_advisory_unlock", gate)
	}
	for _, receipt := range f.receipts {
		call("pg_advisory_lock_shared", receipt)
		call("pg_advisory_unlock_shared", receipt)
	}
	return string(text[:len(text)-1])
}
