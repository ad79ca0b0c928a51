package udf

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
)

// A session is the engine's part of one connection.
//
// Invariants:
//   - Rewrite runs on the client's side of the relay and touches only streamer, which
//     guards what it shares. All else belongs to the server's side.
//   - Finish and Ready never block.
//   - Nothing tracks statements or portals. A streamed value is known by its marker, and an
//     ask by its signature, so no order of protocol messages can cause a wrong answer.
type session struct {
	engine *Engine
	wire   pgwire.Session
	// visit is from residents.join, and never changes.
	visit string

	streamer streamer
	channel  channel
	pins     pins
	// training lasts for a statement.
	training *training
	// ahead lasts for a transaction, as its cursor and staged answers do.
	ahead *readAhead
	// cursorParameters were bound to the transaction's latest DECLARE, which a FETCH most likely reads.
	cursorParameters []pgwire.Parameter
	tally            tally
}

// A tally counts the work of the running statement.
type tally struct {
	asks, readAhead, batches, unreadableHours int
	// scorer answered the latest ask.
	scorer model.Scorer
}

func (s *session) dialect() sql.Dialect {
	return sql.Dialect{BackslashEscapes: s.wire.Parameter("standard_conforming_strings") == "off"}
}

func (s *session) encoding() *pgencoding.Encoding {
	return pgencoding.Named(s.wire.Parameter("server_encoding"))
}

func (s *session) Claim(ctx context.Context, message []byte) bool {
	if string(message) == "H" {
		s.tally.unreadableHours++
		return true
	}
	return s.channel.receive(ctx, s.engine, s.wire.Database(), message, func(ctx context.Context, kind byte, body []byte) []byte {
		return s.encoding().Spell(s.respond(ctx, kind, body).encode())
	})
}

// respond gives the reply to an authentic message.
func (s *session) respond(ctx context.Context, kind byte, body []byte) reply {
	switch {
	case kind == kindPart, kind == kindPrivatePart:
		return s.pins.receive(string(body))
	case kind == kindRestore:
		starter := s.engine.models.starter
		if instead := s.engine.models.advance(starter); instead.sqlError != nil {
			return instead
		}
		return s.ask(ctx, starter.predictor.Load(), false, string(body))
	case kind == kindReport && len(body) > 0:
		return reply{step: s.ahead.resume(report{ok: body[0] == 1, body: string(body[1:])})}
	}
	h, request, ok := readHeader(string(body))
	if !ok {
		return reply{sqlError: errMalformed}
	}
	s.enter(h.transaction)
	switch {
	case kind == kindModel:
	case request == "":
		return reply{sqlError: errMalformed}
	case kind == kindTraining:
		return s.train(ctx, h, request[0], request[1:])
	}
	p, instead := s.pins.forRequest(h)
	switch {
	case p == nil:
		return instead
	case kind == kindAsk:
		return s.ask(ctx, p, request[0] == 1, request[1:])
	case kind == kindFunction:
		return s.insight(p, request[0], request[1:])
	}
	// This is what pgtags.announce_model remembers.
	return reply{Answer: s.visit + strconv.FormatUint(uint64(s.engine.models.activeVersion(s.pins.database)), 10)}
}

// enter drops what belonged to the transaction before, if Postgres names another.
func (s *session) enter(transaction string) {
	if s.pins.enter(transaction) {
		s.ahead.forget()
	}
}

// ask answers one call. Where the function acts as the client, read-ahead may follow.
func (s *session) ask(ctx context.Context, p *predictor, actsAsClient bool, packed string) reply {
	c, rest, ok := unpack(packed, s.engine.maxArgumentBytes)
	if !ok || rest != "" {
		return reply{sqlError: errMalformed}
	}
	c.useModel(p, s.encoding())
	if c.invalid != nil {
		return reply{sqlError: c.invalid}
	}
	w := newWorkload()
	defer w.release()
	w.add(&c)
	batches, err := w.predict(ctx, byAsk)
	if err != nil {
		return s.engine.modelFailed(err)
	}
	s.tally.asks++
	s.tally.batches += batches
	s.tally.scorer = p.batcher.scorer

	answer := reply{Answer: string(w.calls[0].appendAnswer(nil))}
	if actsAsClient {
		if s.ahead == nil {
			s.ahead = newReadAhead(ctx, s)
		}
		answer.step = s.ahead.missed(answer.Answer)
	}
	return answer
}

func (s *session) Finish(commandTag []byte) []pgwire.Notice {
	s.streamer.finished(commandTag)
	s.channel.hangUp()
	s.stopTraining()
	s.ahead.finishStatement()
	if string(commandTag) == "DECLARE CURSOR" {
		s.cursorParameters = s.wire.Running().Parameters
	}
	done := s.tally
	s.tally = tally{}
	if commandTag == nil {
		return nil
	}
	var notices []pgwire.Notice
	if done.unreadableHours > 0 {
		notices = append(notices, pgwire.Notice{
			Severity: "WARNING", Code: pgerrcode.Warning,
			Message: "pgtags: hours could not be read, and counted as missing, in " + counted(done.unreadableHours, "call", "calls"),
			Hint:    "Write them as in OpenStreetMap, such as Mo-Fr 09:00-17:00; Sa 10:00-14:00.",
		})
	}
	if done.asks > 0 && string(commandTag) == "EXPLAIN" {
		notices = append(notices, pgwire.Notice{
			Severity: "NOTICE", Code: pgerrcode.SuccessfulCompletion,
			Message: done.describe(),
		})
	}
	return notices
}

func (t tally) describe() string {
	by := byAsk
	if t.readAhead > 0 {
		by = byReadAhead
	}
	return "pgtags: mechanism " + strings.Join([]string{
		string(by),
		fmt.Sprintf("%s scored (%d asked, %d read ahead)", counted(t.asks+t.readAhead, "row", "rows"), t.asks, t.readAhead),
		counted(t.batches, "batch", "batches"),
		"device " + t.scorer.Device(),
	}, ", ")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func (s *session) Ready(status byte) {
	if status == 'I' {
		s.endTransaction()
	}
}

func (s *session) endTransaction() {
	s.ahead.stop()
	s.pins.release()
	// A portal that was left suspended has no end of its own.
	s.ahead, s.cursorParameters, s.tally = nil, nil, tally{}
}

func (s *session) Close() {
	s.channel.hangUp()
	s.stopTraining()
	s.endTransaction()
	s.engine.models.leave(s.pins.database)
}
