package protocol

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/jackc/pgerrcode"
)

// A Reply is an error, the part of a model that the proxy needs first, or what was asked for.
// An answer may come with a step.
type Reply struct {
	*Error
	*Step
	Part *Part `json:"part,omitempty"`
	// Answer is an array literal, or "-" for NULL, after a "!" if the hours were unreadable.
	Answer string `json:"answer,omitempty"`
	// Rows is a slice of the rows that a table function returns.
	Rows any `json:"rows,omitempty"`
	// Notices are for the caller of pgtags.train, and Description comes with the last Piece of its model.
	Notices     []string        `json:"notices,omitempty"`
	Description json.RawMessage `json:"description,omitempty"`
	Piece       []byte          `json:"-"`
}

// binary is the part that follows the JSON.
func (r Reply) binary() []byte {
	if r.Step != nil {
		return r.Staged
	}
	return r.Piece
}

func (r Reply) encode() []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // no score is NaN, and all else always encodes
	return bytes.TrimSpace(encoded.Bytes())
}

// A Part is a range of a model's file, for pgtags.exchange to send. The request that brings it
// has the checksum as a text, the file's size and the part's start in 4 bytes each, and the data.
type Part struct {
	Start int `json:"start"`
	Bytes int `json:"bytes"`
}

// A Step is an instruction for pgtags.take_step. Its report is a byte 1 and the result, or a byte 0 and a SQLSTATE.
// A window's result is what [ReadArray] reads, and windows count from 1.
//
//	describe  a byte 1 if the server logs nested plans, the client's query string as a text, and the call stack
//	types     a JSON array of the types that Postgres infers for the Parameters of Query
//	run       the first value of Query
//	gather    makes a cursor of windows from Query's packed calls; their number, that of the one with the missed call or 0, and that window
//	seek      the number of the first window after Window, of Windows in a ring, that has the missed call, or 0
//	send      Window
//	stage     stages the answers of Window; the window Next, if there is one
//	hold      the same, but the answers go into a plan
//
// Numbers take 4 bytes.
type Step struct {
	Do         string `json:"do"`
	Query      string `json:"query,omitempty"`
	Parameters int    `json:"parameters,omitempty"`
	// Values are the buckets of literals that Query reads, from number FirstValues on. They stay for later steps.
	Values      []string `json:"values,omitempty"`
	FirstValues int      `json:"first_values,omitempty"`
	// Rights asks for the report to come as KindRights.
	Rights  bool `json:"rights,omitempty"`
	Window  int  `json:"window"`
	Windows int  `json:"windows,omitempty"`
	// A gathered window has WindowRows calls, of up to MostBytes each.
	WindowRows int `json:"window_rows,omitempty"`
	MostBytes  int `json:"most_bytes,omitempty"`
	// The rest belongs to a stage or hold step. Buckets is a power of two, and [Keys.SignWindow] writes Staged.
	Next    int    `json:"next,omitempty"`
	Buckets int    `json:"buckets,omitempty"`
	Keep    bool   `json:"keep,omitempty"`
	Staged  []byte `json:"-"`
}

// An Error is for the function to raise. The server may log it, so it has no value of an argument.
type Error struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Full, if set, has the value. The proxy puts it in the error's place on its way to a client that may see it.
	Full *Error `json:"-"`
	// Rights asks for the request again, with the role's rights checked.
	Rights bool `json:"ask_rights,omitempty"`
}

// NewError makes an error whose text may appear in the server's log.
func NewError(code, message, hint string) *Error {
	return &Error{Code: code, Message: message, Hint: hint}
}

// Error gives the full message.
func (e *Error) Error() string {
	if e.Full != nil {
		return e.Full.Message
	}
	return e.Message
}

// Hiding gives an error of which the server sees only this message. A client that may see e gets that instead.
func (e *Error) Hiding(message string) *Error {
	return &Error{Code: e.Code, Message: message, Hint: "The value is left out, since it may be private.", Full: e}
}

// AsError gives the [Error] that err wraps, or else makes one with this code and hint.
func AsError(err error, code, hint string) *Error {
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	return NewError(code, err.Error(), hint)
}

// ErrMalformed is for an authentic request that cannot be read.
var ErrMalformed = NewError(pgerrcode.ProtocolViolation, "the pgtags proxy cannot read this call",
	`Schema pgtags may be of another version than the proxy. Run "pgtags migrate up" on this database.`)
