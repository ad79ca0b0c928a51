package udf

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
)

const transactionDigits = 16

// A header is what pgtags.exchange says of the model that a request is for.
type header struct {
	// transaction is from pgtags.transaction_id.
	transaction string
	// These three are of the row in pgtags.active.
	since     int64
	version   uint32
	committed bool
	// wanted is the name that the call gave, or "" for the active model. name and checksum are
	// of the model found, and "" if there is none.
	wanted, name, checksum string
}

func readHeader(message string) (h header, request string, ok bool) {
	fields := fieldReader{rest: message}
	if fields.number(1) != protocol {
		return h, "", false
	}
	h.transaction, h.since = fields.bytes(transactionDigits), int64(fields.number(8))
	h.version, h.committed = uint32(fields.number(4)), fields.number(1) == 1
	h.wanted, h.name, h.checksum = fields.text(), fields.text(), fields.text()
	return h, fields.rest, !fields.short
}

// pins keep each name, and the lack of one, on the same model for a transaction.
//
// Postgres says what a name means when it is first used, and the proxy remembers. A setting
// would not do: a rollback to a savepoint would undo it, and any role could write it.
type pins struct {
	models   *residents
	database database

	transaction string
	byName      map[string]*resident
	// awaited is the one among them that was last found not to be open.
	awaited *resident
}

// enter reports whether a request or a row is the first of its transaction.
func (ps *pins) enter(transaction string) bool {
	if ps.transaction == transaction {
		return false
	}
	ps.release()
	ps.transaction = strings.Clone(transaction)
	return true
}

// forRequest gives a request's model, or else the reply to give instead.
func (ps *pins) forRequest(h header) (*predictor, reply) {
	r := ps.byName[h.wanted]
	// A model that never opened has answered nothing, so another may take its place.
	if r == nil || r.predictor.Load() == nil {
		if refusal := ps.refusal(h); refusal != nil {
			return nil, reply{sqlError: refusal}
		}
		r = ps.models.hold(ps.database, h)
		ps.set(h.wanted, r)
		if instead := ps.models.advance(r); r.predictor.Load() == nil {
			ps.awaited = r
			return nil, instead
		}
	}
	isActive := r == ps.models.fixed || r.key.checksum == h.checksum || r == ps.models.starter && h.name == starterName
	if h.wanted == "" && h.committed && isActive {
		ps.models.heard(ps.database, activation{r, h.since, h.version})
	}
	return r.predictor.Load(), reply{}
}

func (ps *pins) refusal(h header) *sqlError {
	if h.name == "" {
		return &sqlError{pgerrcode.UndefinedObject, fmt.Sprintf("model %.80q does not exist", h.wanted), "pgtags.models lists the models of this database."}
	}
	if h.wanted == "" || h.wanted == starterName {
		return nil
	}
	others := 0
	for name := range ps.byName {
		if name != "" && name != starterName && name != h.wanted {
			others++
		}
	}
	if others < ps.models.limit {
		return nil
	}
	return &sqlError{
		pgerrcode.ProgramLimitExceeded, "a transaction can name at most " + counted(ps.models.limit, "stored model", "stored models"),
		"The proxy's --max-models sets the limit.",
	}
}

// forStream gives the model of streamed rows, or nil if the proxy has been told of none.
func (ps *pins) forStream() *predictor {
	r := ps.byName[""]
	if r == nil || r.predictor.Load() == nil {
		if r = ps.models.holdActive(ps.database); r == nil {
			return nil
		}
		ps.set("", r)
	}
	return r.predictor.Load()
}

// receive takes a part of a model that the transaction waits for.
func (ps *pins) receive(message string) reply {
	fields := fieldReader{rest: message}
	checksum, size, start := fields.text(), int(fields.number(4)), int(fields.number(4))
	if r := ps.awaited; r != nil && r.key.checksum == checksum && !fields.short {
		return ps.models.receive(r, size, start, fields.rest)
	}
	return reply{sqlError: errMalformed}
}

// predictors gives the open models by name, for another goroutine to use.
func (ps *pins) predictors() map[string]*predictor {
	open := make(map[string]*predictor, len(ps.byName))
	for name, r := range ps.byName {
		open[name] = r.predictor.Load()
	}
	return open
}

func (ps *pins) set(name string, r *resident) {
	if ps.byName == nil {
		ps.byName = map[string]*resident{}
	}
	if old := ps.byName[name]; old != nil {
		ps.models.release(old)
	}
	ps.byName[name] = r
}

func (ps *pins) release() {
	for _, r := range ps.byName {
		ps.models.release(r)
	}
	clear(ps.byName)
	ps.transaction, ps.awaited = "", nil
}
