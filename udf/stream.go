package udf

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	// Postgres spends time on each letter of a streamed value, so its head is short: the
	// marker, the letter of its [sql.Output], and its transaction in base64.
	markerLength       = 14
	transactionLetters = 16
	headLength         = markerLength + 1 + transactionLetters
	// probeLifetime bounds how long another session's DDL can go unnoticed.
	probeLifetime = time.Second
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

// beforeStreaming answers a request of KindModel. An empty body comes from pgtags.announce_model, which
// learns the activation that the proxy now knows, and whether the model takes country codes. Any other
// body is a culture from pgtags.check_culture, which learns whether the model takes it.
func (s *session) beforeStreaming(p *predict.Predictor, body string) string {
	if body == "" {
		generation, version := s.models.Announced()
		return fmt.Sprintf("%s%d %t", generation, version, p.Model.OwnCultures().TakesCountryCodes())
	}
	place, err := vectorize.NewPlace("", "", nil, nil, strings.TrimSuffix(body, "\x00"))
	if err != nil || p.ResolveCulture(&place, s.encoding) != nil {
		return "wrong"
	}
	return "valid"
}

// A cell is a streamed value within a run of rows.
type cell struct {
	row, column int
	kind        columnType
	output      sql.Output
}

type streamScratch struct {
	values      [][]byte
	cells       []cell
	packed      []byte
	transaction []byte
	encoded     []byte
	escaped     []byte
}

var streamScratches = sync.Pool{New: func() any { return &streamScratch{encoded: []byte{}, escaped: []byte{}} }}

func (s *session) Rows(ctx context.Context, rows pgwire.Rows) error {
	scratch := streamScratches.Get().(*streamScratch)
	defer streamScratches.Put(scratch)
	scratch.collect(rows, *s.streamer.marker.Load())
	if len(scratch.cells) == 0 {
		return nil
	}

	// All the rows of a run come from one statement, and so from one transaction.
	transaction, err := base64.StdEncoding.AppendDecode(nil, scratch.transaction)
	if err != nil {
		return protocol.ErrMalformed
	}
	s.enter(hex.EncodeToString(transaction))
	w := predict.NewWorkload(s.encoding)
	defer w.Release()
	packed := string(scratch.packed)
	for range scratch.cells {
		c, rest, ok := protocol.Unpack(packed, s.engine.maxArgumentBytes)
		p := s.models.ForStream(c.Model)
		if !ok || p == nil || c.AnswerKind != sql.AnswerTags || !addStreamed(w, &c, p) {
			// The functions of stream.sql rule this out, so the client made the value itself.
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
		if c.Answer.UnreadableHours && !c.Query.Place.Blank() {
			s.tally.unreadableHours++
		}
		value := cell.kind.appendValue(scratch.encoded[:0], c, s.encoding)
		if value != nil {
			scratch.encoded = value
		}
		if cell.output != sql.OutputRows {
			scratch.escaped = cell.output.AppendField(scratch.escaped[:0], value)
			value = scratch.escaped
		}
		rows.Replace(cell.row, cell.column, value)
	}
	return nil
}

// addStreamed adds a streamed call. It accepts a country code even if the model refuses those. That
// happens only if the model was activated during the transaction, when it is too late to raise an error.
func addStreamed(w *predict.Workload, c *protocol.Call, p *predict.Predictor) bool {
	if w.Add(c, p) == nil {
		return true
	}
	c.Query.Place.CultureText = ""
	return c.Query.Place.Culture != 0 && w.Add(c, p) == nil
}

// collect finds the packed values among the rows.
func (scratch *streamScratch) collect(rows pgwire.Rows, marker string) {
	scratch.cells, scratch.packed = scratch.cells[:0], scratch.packed[:0]
	for row := range rows.Len() {
		scratch.values = rows.Values(scratch.values[:0], row)
		for column, value := range scratch.values {
			value, kind := unwrapArray(value)
			if len(value) <= headLength || string(value[:markerLength]) != marker {
				continue
			}
			if packed, err := hex.AppendDecode(scratch.packed, value[headLength:]); err == nil {
				scratch.transaction = append(scratch.transaction[:0], value[markerLength+1:headLength]...)
				scratch.packed, scratch.cells = packed, append(scratch.cells, cell{row, column, kind, sql.Output(value[markerLength])})
			}
		}
	}
	clear(scratch.values[:cap(scratch.values)])
}

// keep truncates the run to the leading rows that have at most limit cells in all, and gives those cells.
// The other rows come again in a later run.
func (scratch *streamScratch) keep(rows pgwire.Rows, limit int) []cell {
	if limit == len(scratch.cells) {
		return scratch.cells
	}
	row := scratch.cells[limit].row
	rows.Truncate(row)
	return scratch.cells[:slices.IndexFunc(scratch.cells, func(c cell) bool { return c.row == row })]
}
