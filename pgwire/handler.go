package pgwire

import "context"

// A Handler takes part in one client's session. The proxy calls Admit and Rewrite from the
// goroutine that reads the client, and every other method from the one that reads
// the server, so the two may run at once. Slices passed in are valid only during
// the call. The context ends with the session.
type Handler interface {
	// Admit comes before the first request of an idle session. Unless it gives nil, the
	// request is held until the channel is closed.
	Admit() <-chan struct{}

	// Rewrite sees the text of each Query and Parse message up to the inspection
	// limit, and returns nil to send it on unchanged.
	Rewrite(ctx context.Context, text []byte) *Rewrite

	// Rows sees every DataRow of a rewritten statement, in runs of as many as have arrived,
	// and may see those of any later statement. A row above 1 MB comes a value at a time, each
	// as a row of one column, and without its values above 1 MB. An error ends the session.
	//
	// The lines of a rewritten COPY TO come as rows too. Their values are the pieces between
	// any of CopySeparators, with no regard for quotes or escapes, and are never NULL.
	Rows(ctx context.Context, rows Rows) error

	// Claim sees each NoticeResponse whose SQLSTATE is Config.ClaimCode, whatever the
	// protocol state. A claimed notice does not reach the client. What preceded the notice
	// need not have been flushed to the client. Config.ClaimsLarge decides for a large
	// notice, and of one above 72 MB Claim sees only the start.
	Claim(ctx context.Context, message []byte) bool

	// Amend sees the message of each error up to 4 MB, before Finish. Unless it gives nil,
	// the error gets that code, message and hint.
	Amend(message string) *Notice

	// Finish marks the end of a statement: its CommandComplete, with the command tag,
	// or its ErrorResponse, with a nil tag. The notices go to the client first.
	Finish(commandTag []byte) []Notice

	// Ready marks each ReadyForQuery, with its transaction status.
	Ready(status byte)

	// Close is called once, after every other call has returned.
	Close()
}

// A Session is what a Handler may ask of its connection.
type Session interface {
	// Database is the name that the client logged in to.
	Database() string

	// Server is the entry of the upstream's host list that the session reached.
	Server() (host string, port uint16)

	// Parameter is the latest ParameterStatus value of a setting, or "".
	Parameter(name string) string

	// Idle is true outside a transaction, with no request outstanding. Stalled is true while
	// the proxy is writing to the client. These two may be called from any goroutine.
	Idle() bool
	Stalled() bool

	// Probe runs a one-value SELECT on the client's own server connection, just ahead
	// of the message being rewritten, and hides the exchange from the client. It may
	// be called only from Rewrite. It reports false when it could not run there (a
	// failed transaction or pipeline, for one); the client then sees what it would
	// have seen without the probe.
	Probe(ctx context.Context, query string) (value string, ok bool)

	// Running describes the request that the server is working on. It may be called
	// only from Claim and Finish.
	Running() Request
}

// A Rewrite replaces the text of a statement.
type Rewrite struct {
	Text []byte

	// Position maps an error's 1-based character position in Text to the original.
	Position func(int) int
}

// Rows is a run of DataRow messages.
type Rows interface {
	Len() int

	// Values appends the column values of a row to dst. NULL is nil.
	Values(dst [][]byte, row int) [][]byte

	// Truncate keeps that many rows, and leaves the rest for a later call. It must precede
	// Replace. With 0, the first row comes again a value at a time, and must then be taken.
	Truncate(rows int)

	// Replace copies value over a column; nil is NULL. Calls come in ascending order of
	// row, then column, and leave earlier results of Values valid.
	Replace(row, column int, value []byte)
}

// A Request is a best-effort view of a Query, Parse, Bind or Execute in progress.
// Nothing but speed may depend on it.
type Request struct {
	// Completed counts the statements of a simple Query that have already finished.
	Completed int

	// Parameters are the portal's bound values, or nil if they were not kept.
	Parameters []Parameter
}

// A Parameter is one value of a Bind message.
type Parameter struct {
	// Type is the OID from Parse or ParameterDescription, or 0 if neither gave one.
	Type   uint32
	Binary bool
	// Value is nil for NULL.
	Value []byte
}

// A Notice is a NoticeResponse of the handler's own.
type Notice struct {
	Severity, Code, Message, Hint string
}
