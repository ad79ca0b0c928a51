package udf

import (
	"bytes"
	"cmp"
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
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/vectorize"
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
		st.marker.Store(new(fmt.Sprint("v", protocol.Version, rand.Text())[:markerLength]))
	}
	generation, announced := s.models.Announced()
	plan := s.dialect().PlanStream(string(text), sql.Receiver{Marker: *st.marker.Load(), Generation: generation, Announced: announced})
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

// A columnType is the type and format of a streamed column.
type columnType uint8

const (
	scalarText columnType = iota // the same in text and binary
	textArray
	binaryArray
)

// A cell is a streamed value within a run of rows.
type cell struct {
	row, column int
	kind        columnType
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
	p, w := s.models.ForStream(), predict.NewWorkload(s.encoding)
	defer w.Release()
	packed := string(scratch.packed)
	for range scratch.cells {
		c, rest, ok := protocol.Unpack(packed, s.engine.maxArgumentBytes)
		if !ok || p == nil || c.Form != sql.FormTags || !addStreamed(w, &c, p) {
			// pgtags.can_pack and announce_model rule this out, so the client made the value itself.
			return protocol.ErrMalformed
		}
		packed = rest
	}
	cells := scratch.keep(rows, predict.AnswerableAtOnce(w.Calls))
	s.engine.metrics.scored(byStream, len(cells))
	if _, err := w.Predict(ctx, w.Calls[:len(cells)]); err != nil {
		return fmt.Errorf("score streamed rows: %w", err)
	}

	for i, cell := range cells {
		c := &w.Calls[i]
		if c.Query.Place.Blank() || cell.kind == scalarText && len(c.Answer.Tags) == 0 {
			rows.Replace(cell.row, cell.column, nil)
			continue
		}
		if c.Answer.UnreadableHours {
			s.tally.unreadableHours++
		}
		scratch.encoded = cell.kind.appendValue(scratch.encoded[:0], c, p.Model.Tags(), s.encoding)
		rows.Replace(cell.row, cell.column, scratch.encoded)
	}
	return nil
}

// addStreamed takes a country code even for a model that refuses those. That happens only if it
// was activated while the statement or its transaction ran, and it is too late to raise an error.
func addStreamed(w *predict.Workload, c *protocol.Call, p *predict.Predictor) bool {
	if w.Add(c, p) == nil {
		return true
	}
	c.Query.Place.CultureText = ""
	return c.Query.Place.Culture != 0 && w.Add(c, p) == nil
}

// streamedCultures is what pgtags.can_pack knows of a model's own cultures: each between bytes 1,
// and then "!" if it refuses country codes. Every row searches the list, so any past its
// limit are left to read-ahead.
func streamedCultures(own *vectorize.OwnCultures) (list string) {
	const mostBytes = 2 << 10
	for _, name := range own.Names() {
		if len(list)+len(name) < mostBytes {
			list = cmp.Or(list, "\x01") + name + "\x01"
		}
	}
	if !own.TakesCountryCodes() {
		list += "!"
	}
	return list
}

// collect finds the packed values among the rows.
func (scratch *streamScratch) collect(rows pgwire.Rows, marker string) {
	scratch.cells, scratch.packed = scratch.cells[:0], scratch.packed[:0]
	for row := range rows.Len() {
		scratch.values = rows.Values(scratch.values[:0], row)
		for column, value := range scratch.values {
			digits, kind, ok := packedDigits(value, marker)
			if !ok {
				continue
			}
			if packed, err := hex.AppendDecode(scratch.packed, digits[protocol.TransactionDigits:]); err == nil {
				scratch.transaction = append(scratch.transaction[:0], digits[:protocol.TransactionDigits]...)
				scratch.packed, scratch.cells = packed, append(scratch.cells, cell{row, column, kind})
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
func packedDigits(value []byte, marker string) ([]byte, columnType, bool) {
	if len(value) <= binaryArrayHeader+markerLength+protocol.TransactionDigits {
		return nil, 0, false
	}
	kind := scalarText
	switch value[0] {
	case '{':
		kind, value = textArray, value[1:len(value)-1]
	case 0:
		kind, value = binaryArray, value[binaryArrayHeader:]
	}
	return value[markerLength:], kind, string(value[:markerLength]) == marker
}

func (t columnType) appendValue(dst []byte, c *predict.Call, vocabulary []string, encoding *pgencoding.Encoding) []byte {
	tags := c.Answer.Tags
	switch t {
	case scalarText:
		return encoding.Spell(append(dst, vocabulary[tags[0].Tag]...))
	case textArray:
		return encoding.Spell(c.AppendTags(dst))
	default:
		dimensions := min(len(tags), 1)
		header := [...]int{dimensions, 0, pgtype.TextOID, len(tags), 1} // no NULLs; lower bound 1
		for _, field := range header[:3+2*dimensions] {
			dst = binary.BigEndian.AppendUint32(dst, uint32(field))
		}
		for _, tag := range tags {
			name := encoding.SpellString(vocabulary[tag.Tag])
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(name))), name...)
		}
		return dst
	}
}
