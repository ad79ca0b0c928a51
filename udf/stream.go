package udf

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
)

const (
	markerLength = 20
	// probeLifetime bounds how long another session's DDL can go unnoticed.
	probeLifetime = time.Second
	// binaryArrayHeader is what precedes the element of a one-element array.
	binaryArrayHeader = 24
)

// A streamer decides which of a session's statements to rewrite.
type streamer struct {
	// marker leads each packed value. It is random, so no stored value can pass for one,
	// and secret until a probe has shown that the role may call the function.
	marker atomic.Pointer[string]
	// stale is set by a statement that may have changed what a name resolves to.
	stale atomic.Bool

	// Rewrite owns the rest.
	probe    string
	probedAt time.Time
	passed   bool
}

func (st *streamer) finished(commandTag []byte) {
	verb, _, _ := bytes.Cut(commandTag, []byte(" "))
	switch string(verb) {
	case "SELECT", "INSERT", "UPDATE", "DELETE", "BEGIN", "COMMIT":
	default:
		st.stale.Store(true)
	}
}

func (s *session) Rewrite(ctx context.Context, text []byte) *pgwire.Rewrite {
	st := &s.streamer
	if !s.speaksUTF8() {
		return nil
	}
	if st.marker.Load() == nil {
		st.marker.Store(new(fmt.Sprint("v", protocol, rand.Text())[:markerLength]))
	}
	plan := s.dialect().PlanStream(string(text), sql.Receiver{
		Marker: *st.marker.Load(), Proxy: s.visit, HeardOf: s.engine.models.activeVersion(s.pins.database),
	})
	if plan == nil {
		return nil
	}
	if st.stale.Swap(false) || plan.Probe != st.probe || time.Since(st.probedAt) > probeLifetime {
		value, ok := s.wire.Probe(ctx, plan.Probe)
		st.probe, st.probedAt, st.passed = plan.Probe, time.Now(), ok && value == "t"
	}
	if !st.passed {
		return nil
	}
	return &pgwire.Rewrite{Text: []byte(plan.Text), Position: plan.Position}
}

func (s *session) speaksUTF8() bool {
	encoding := s.wire.Parameter("client_encoding")
	return encoding == "UTF8" || encoding == "SQL_ASCII" && s.wire.Parameter("server_encoding") == "UTF8"
}

// A form is the type and format of a streamed column.
type form uint8

const (
	formScalar form = iota // the same in text and binary
	formTextArray
	formBinaryArray
)

// A cell is a streamed value within a run of rows.
type cell struct {
	row, column int
	form        form
}

type streamScratch struct {
	values      [][]byte
	cells       []cell
	packed      []byte
	transaction []byte
	encoded     []byte
}

var streamScratches = sync.Pool{New: func() any { return &streamScratch{encoded: []byte{}} }}

func (s *session) Rows(ctx context.Context, rows pgwire.Rows) error {
	scratch := streamScratches.Get().(*streamScratch)
	defer streamScratches.Put(scratch)
	scratch.collect(rows, *s.streamer.marker.Load())
	if len(scratch.cells) == 0 {
		return nil
	}

	// A run of rows is of one statement.
	s.enter(string(scratch.transaction))
	p, encoding := s.pins.forStream(), s.encoding()
	w := newWorkload()
	defer w.release()
	packed := string(scratch.packed)
	for range scratch.cells {
		c, rest, ok := unpack(packed, s.engine.maxArgumentBytes)
		if !ok || c.invalid != nil || p == nil {
			// pgtags.can_pack and announce_model rule this out, so the client made the value itself.
			return errMalformed
		}
		c.useModel(p, encoding)
		w.add(&c)
		packed = rest
	}
	cells := scratch.keep(rows, answerableAtOnce(w.calls))
	if _, err := w.predictCalls(ctx, w.calls[:len(cells)], byStream); err != nil {
		return fmt.Errorf("score streamed rows: %w", err)
	}

	for i, cell := range cells {
		answer := w.calls[i].answer
		if w.calls[i].query.Place.Blank() || cell.form == formScalar && len(answer.Tags) == 0 {
			rows.Replace(cell.row, cell.column, nil)
			continue
		}
		if answer.UnreadableHours {
			s.tally.unreadableHours++
		}
		scratch.encoded = p.appendValue(scratch.encoded[:0], answer.Tags, cell.form, encoding)
		rows.Replace(cell.row, cell.column, scratch.encoded)
	}
	return nil
}

// collect finds the packed values among the rows.
func (scratch *streamScratch) collect(rows pgwire.Rows, marker string) {
	scratch.cells, scratch.packed = scratch.cells[:0], scratch.packed[:0]
	for row := range rows.Len() {
		scratch.values = rows.Values(scratch.values[:0], row)
		for column, value := range scratch.values {
			digits, form, ok := packedDigits(value, marker)
			if !ok {
				continue
			}
			if packed, err := hex.AppendDecode(scratch.packed, digits[transactionDigits:]); err == nil {
				scratch.transaction = append(scratch.transaction[:0], digits[:transactionDigits]...)
				scratch.packed, scratch.cells = packed, append(scratch.cells, cell{row, column, form})
			}
		}
	}
	clear(scratch.values[:cap(scratch.values)])
}

// keep gives the cells of the leading rows that have at most limit together, and leaves the other rows for later.
func (scratch *streamScratch) keep(rows pgwire.Rows, limit int) []cell {
	if limit == len(scratch.cells) {
		return scratch.cells
	}
	row := scratch.cells[limit].row
	rows.Truncate(row)
	return scratch.cells[:slices.IndexFunc(scratch.cells, func(c cell) bool { return c.row == row })]
}

// packedDigits recognises the result of a stream twin, and gives the digits of its transaction and its arguments.
func packedDigits(value []byte, marker string) ([]byte, form, bool) {
	if len(value) <= binaryArrayHeader+markerLength+transactionDigits {
		return nil, 0, false
	}
	form := formScalar
	switch value[0] {
	case '{':
		form, value = formTextArray, value[1:len(value)-1]
	case 0:
		form, value = formBinaryArray, value[binaryArrayHeader:]
	}
	return value[markerLength:], form, string(value[:markerLength]) == marker
}

func (p *predictor) appendValue(dst []byte, tags []model.ScoredTag, form form, encoding *pgencoding.Encoding) []byte {
	switch form {
	case formScalar:
		return encoding.Spell(append(dst, p.tags[tags[0].Tag]...))
	case formTextArray:
		return encoding.Spell(p.appendLiteral(dst, tags, false))
	default:
		dimensions := min(len(tags), 1)
		header := [...]int{dimensions, 0, pgtype.TextOID, len(tags), 1} // no NULLs; lower bound 1
		for _, field := range header[:3+2*dimensions] {
			dst = binary.BigEndian.AppendUint32(dst, uint32(field))
		}
		for _, tag := range tags {
			name := encoding.SpellString(p.tags[tag.Tag])
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(name))), name...)
		}
		return dst
	}
}
