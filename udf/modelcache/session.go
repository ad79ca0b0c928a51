package modelcache

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
)

// A Session makes each model name, including the blank one, mean the same model throughout a transaction.
// It is not safe for concurrent use, except for Announced.
//
// Postgres says what a name means when it is first used, and the proxy remembers. A setting
// would not do: a rollback to a savepoint would undo it, and any role could write it.
type Session struct {
	cache    *Cache
	database Database
	state    *databaseState

	transaction string
	byName      map[string]*entry
	// awaited is the entry whose file the backend was last asked to send.
	awaited *entry
}

// Announced gives the version of the row in pgtags.active that the cache knows, or 0, with the
// generation of that knowledge. It also gives 0 for a model that refuses country codes. Each streamed
// statement then makes a request, and learns of the refusal from the reply.
func (s *Session) Announced() (generation string, version uint32) {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if e := s.state.active.model; e != nil {
		if p := e.predictor.Load(); p != nil && !p.Model.OwnCultures().TakesCountryCodes() {
			return s.state.generation, 0
		}
	}
	return s.state.generation, s.state.active.version
}

// Enter notes the transaction of a request or a row. It reports whether that is a new one.
func (s *Session) Enter(transaction string) bool {
	if s.transaction == transaction {
		return false
	}
	s.EndTransaction()
	s.transaction = strings.Clone(transaction)
	return true
}

// ForRequest gives a request's model. If that is nil, the reply has an error or asks for a part of its file.
func (s *Session) ForRequest(h protocol.Header) (*predict.Predictor, protocol.Reply) {
	c, e := s.cache, s.byName[h.Wanted]
	// A model that never opened has answered nothing, so another may take its place.
	if e == nil || e.predictor.Load() == nil {
		if refusal := s.refusal(h); refusal != nil {
			return nil, protocol.Reply{Error: refusal}
		}
		e = c.hold(s.database, h)
		s.set(h.Wanted, e)
		instead := c.openIfComplete(e)
		if e.predictor.Load() == nil {
			s.awaited = e
			return nil, instead
		}
	}
	isActive := e == c.fixed || e.key.checksum == h.Checksum || e == c.starter && h.Name == starterName
	if h.Wanted == "" && h.Committed && isActive {
		c.announce(s.state, activation{e, h.Since, h.Version})
	}
	return e.predictor.Load(), protocol.Reply{}
}

func (s *Session) refusal(h protocol.Header) *protocol.Error {
	if h.Name == "" {
		return protocol.NewError(pgerrcode.UndefinedObject, fmt.Sprintf("model %.80q does not exist", h.Wanted),
			"pgtags.models lists the models of this database.").Hiding("a call's model does not exist")
	}
	if h.Wanted == "" || h.Wanted == starterName {
		return nil
	}
	others := 0
	for name := range s.byName {
		if name != "" && name != starterName && name != h.Wanted {
			others++
		}
	}
	if others < s.cache.config.Limit {
		return nil
	}
	return protocol.NewError(pgerrcode.ProgramLimitExceeded, fmt.Sprint("a transaction names more stored models than the limit of ", s.cache.config.Limit),
		"The proxy's --max-models sets the limit.")
}

// ForStream gives the model for streamed rows: one that a request of this transaction has named, or
// for a blank name the active one that was last announced. It gives nil if there is none.
func (s *Session) ForStream(name string) *predict.Predictor {
	e := s.byName[name]
	if e == nil || e.predictor.Load() == nil {
		if name != "" {
			return nil
		}
		e = s.cache.holdActive(s.state)
		if e == nil {
			return nil
		}
		s.set("", e)
	}
	return e.predictor.Load()
}

// Receive takes a [protocol.Part] of a model that the transaction waits for.
func (s *Session) Receive(message string) protocol.Reply {
	f := protocol.Fields{Rest: message}
	checksum, size, start := f.Text(), int(f.Number(4)), int(f.Number(4))
	if e := s.awaited; e != nil && e.key.checksum == checksum && !f.Short {
		return s.cache.receive(e, size, start, f.Rest)
	}
	return protocol.Reply{Error: protocol.ErrMalformed}
}

// Predictors gives the transaction's open models by name, for another goroutine to use.
func (s *Session) Predictors() map[string]*predict.Predictor {
	open := make(map[string]*predict.Predictor, len(s.byName))
	for name, e := range s.byName {
		open[name] = e.predictor.Load()
	}
	return open
}

func (s *Session) set(name string, e *entry) {
	if s.byName == nil {
		s.byName = map[string]*entry{}
	}
	if old := s.byName[name]; old != nil {
		s.cache.release(old)
	}
	s.byName[strings.Clone(name)] = e
}

// EndTransaction frees the transaction's models.
func (s *Session) EndTransaction() {
	for _, e := range s.byName {
		s.cache.release(e)
	}
	clear(s.byName)
	s.transaction, s.awaited = "", nil
}

// Close ends the session.
func (s *Session) Close() {
	s.EndTransaction()
	s.cache.leave(s.database)
}
