package udf

import (
	"context"
	"regexp"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/modelcache"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/readahead"
)

// A session is the engine's part of one connection.
//
// Invariants:
//   - Admit and Rewrite run on the client's side of the relay, and touch only what is safe
//     to share. All else belongs to the server's side.
//   - Admit, Amend, Finish and Ready never block.
//   - Nothing tracks statements or portals. A streamed value is known by its marker, and a
//     request by its seal, so no order of protocol messages can cause a wrong answer.
type session struct {
	engine   *Engine
	wire     pgwire.Session
	encoding *pgencoding.Encoding
	models   *modelcache.Session
	streamer streamer
	channel  channel

	// These last for a statement.
	training *training
	tally    tally
	// errorWithValue is the latest error that was raised without its argument's value, if the client may
	// see that value. Amend puts the value back.
	errorWithValue *protocol.Error
	// ahead lasts for a transaction, as the function's cursor and staged answers do.
	ahead *readahead.Reader
	// cursorParameters were bound to the transaction's latest DECLARE, which a FETCH most likely reads.
	cursorParameters []pgwire.Parameter
}

func (e *Engine) newSession(wire pgwire.Session) *session {
	host, port := wire.Server()
	encoding := pgencoding.Named(wire.Parameter("server_encoding"))
	return &session{
		engine: e, wire: wire, encoding: encoding,
		models:  e.models.Join(modelcache.Database{Host: host, Port: port, Name: wire.Database()}),
		channel: channel{caller: e.servers.At(host, port).Join(wire.Database(), wire), restoreKey: e.restoreKey, encoding: encoding},
	}
}

func (s *session) dialect() sql.Dialect {
	return sql.Dialect{BackslashEscapes: s.wire.Parameter("standard_conforming_strings") == "off"}
}

func (s *session) Admit() <-chan struct{} { return s.channel.caller.Admit() }

func (s *session) Claim(ctx context.Context, message []byte) bool {
	switch string(message) {
	case protocol.UnreadableHours:
		s.tally.unreadableHours++
	case protocol.StillWaiting:
	default:
		return s.channel.receive(ctx, message, s.respond)
	}
	return true
}

// respond gives the reply to an authentic request.
func (s *session) respond(ctx context.Context, request protocol.Request) protocol.Reply {
	switch request.Kind {
	case protocol.KindPing:
		return protocol.Reply{}
	case protocol.KindRestore:
		return s.ask(ctx, request.Body, s.engine.models.Starter)
	case protocol.KindPart:
		return s.models.Receive(request.Body)
	}
	h, body, ok := protocol.ReadHeader(request.Body)
	if !ok {
		return protocol.Reply{Error: protocol.ErrMalformed}
	}
	s.enter(h.Transaction)
	reply := s.dispatch(ctx, request, h, body)
	if reply.Error != nil && reply.Full != nil {
		// A training's rows are read with the client's own rights.
		checked := h.RightsChecked || request.Kind == protocol.KindTraining
		s.errorWithValue, reply.Error.Rights = nil, h.ActsAsClient && !checked
		if h.ActsAsClient && checked && h.HiddenBy == "" {
			s.errorWithValue = reply.Error
		}
	}
	return reply
}

func (s *session) dispatch(ctx context.Context, request protocol.Request, h protocol.Header, body string) protocol.Reply {
	switch kind := request.Kind; {
	case kind == protocol.KindAsk:
		reply := s.ask(ctx, body, func() (*predict.Predictor, protocol.Reply) { return s.models.ForRequest(h) })
		if reply.Answer != "" {
			reply.Step = s.readAhead(ctx).Missed(h, body, reply.Answer)
		}
		return reply
	case kind == protocol.KindReport, kind == protocol.KindRights:
		return protocol.Reply{Step: s.ahead.Report(request, h, body)}
	case kind == protocol.KindTraining && body != "":
		return s.train(ctx, h, body[0], body[1:])
	}
	p, instead := s.models.ForRequest(h)
	switch {
	case p == nil:
		return instead
	case request.Kind == protocol.KindFunction && body != "":
		return s.insight(ctx, p, body[0], body[1:])
	case request.Kind == protocol.KindModel:
		return protocol.Reply{Answer: s.beforeStreaming(p, body)}
	}
	return protocol.Reply{Error: protocol.ErrMalformed}
}

// enter notes which transaction a request or row belongs to. If it is a new one, the last one's state is dropped.
func (s *session) enter(transaction string) {
	if s.models.Enter(transaction) {
		s.ahead.Stop()
		s.ahead = nil
	}
}

// ask answers one call. findModel gives its model, or the reply to give instead.
func (s *session) ask(ctx context.Context, packed string, findModel func() (*predict.Predictor, protocol.Reply)) protocol.Reply {
	c, rest, ok := protocol.Unpack(packed, s.engine.maxArgumentBytes)
	if !ok || rest != "" {
		return protocol.Reply{Error: protocol.ErrMalformed}
	}
	var p *predict.Predictor
	if predict.NeedsModel(&c) {
		var instead protocol.Reply
		p, instead = findModel()
		if p == nil {
			return instead
		}
		s.tally.device = p.Device()
	}
	w := predict.NewWorkload(s.encoding)
	defer w.Release()
	if invalid := w.Add(&c, p); invalid != nil {
		return protocol.Reply{Error: invalid}
	}
	s.engine.metrics.scored(byAsk, 1)
	batches, err := w.Predict(ctx, w.Calls)
	if err != nil {
		return s.engine.modelFailed(err)
	}
	s.tally.asks++
	s.tally.batches += batches
	return protocol.Reply{Answer: string(w.Calls[0].AppendAnswer(nil))}
}

func (s *session) readAhead(ctx context.Context) *readahead.Reader {
	if s.ahead == nil {
		e := s.engine
		s.ahead = readahead.New(ctx, readahead.Session{
			Dialect: s.dialect, Running: s.wire.Running, CursorParameters: func() []pgwire.Parameter { return s.cursorParameters },
			Predictors: s.models.Predictors, Encoding: s.encoding, MaxArgumentBytes: e.maxArgumentBytes, Logger: e.logger,
			Scored: func(calls int) { e.metrics.scored(byReadAhead, calls) },
		})
	}
	return s.ahead
}

// noFunctionForGeometry is what an English server says of complete_tags(name, hours, geom).
var noFunctionForGeometry = regexp.MustCompile(
	`^function (public\.)?(complete_tags|tag_scores|best_tag)\([ -~]*\bgeo(metry|graphy)\b[ -~]*\) does not exist$`)

func (s *session) Amend(message string) *pgwire.Notice {
	const longestSignature = 1000
	if len(message) < longestSignature && noFunctionForGeometry.MatchString(message) {
		return &pgwire.Notice{Code: pgerrcode.UndefinedFunction, Message: message, Hint: protocol.GeometryHint}
	}
	amended := s.channel.explain(message)
	if s.errorWithValue != nil && s.errorWithValue.Message == message {
		amended = s.errorWithValue.Full
	}
	if amended == nil {
		return nil
	}
	if s.speaksUTF8() {
		return &pgwire.Notice{Code: amended.Code, Message: amended.Message, Hint: amended.Hint}
	}
	return &pgwire.Notice{Code: amended.Code, Message: pgencoding.ASCII(amended.Message), Hint: pgencoding.ASCII(amended.Hint)}
}

func (s *session) Finish(commandTag []byte) []pgwire.Notice {
	s.streamer.finished(commandTag)
	s.stopTraining()
	if string(commandTag) == "DECLARE CURSOR" {
		s.cursorParameters = s.wire.Running().Parameters
	}
	done := s.tally
	done.ahead = s.ahead.FinishStatement()
	s.engine.metrics.readAheadEnded(done.ahead)
	s.tally, s.errorWithValue, s.channel.fault = tally{}, nil, nil
	if commandTag == nil {
		return nil
	}
	return done.notices(commandTag, s.speaksUTF8)
}

func (s *session) Ready(status byte) {
	if status == 'I' {
		s.endTransaction()
	}
}

func (s *session) endTransaction() {
	s.ahead.Stop()
	s.models.EndTransaction()
	// A portal that was left suspended never reaches Finish, so its counts are reset here.
	s.ahead, s.cursorParameters, s.tally = nil, nil, tally{}
}

func (s *session) Close() {
	s.channel.caller.Close()
	s.stopTraining()
	s.endTransaction()
	s.models.Close()
}
