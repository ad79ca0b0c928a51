package udf

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// starterName is the built-in model's in every database.
const starterName = "starter"

// residents are the models in a proxy's memory.
//
// Invariants:
//   - A model stays while a transaction uses it or it is the active one of a database with
//     clients. Past the limit, the others go, longest unused first.
//   - What was heard of a database ends with its last client, since it may then be dropped
//     and another take its name.
//   - mu is held only briefly, since sessions take it on the relaying thread.
//   - A database's active model moves only forward, and only to a committed one. So whoever
//     has told the proxy of an activation gets that model or a later one.
type residents struct {
	open    func(*model.Model) (model.Scorer, error)
	limit   int
	logger  *slog.Logger
	metrics *metrics
	device  string
	// fixed is the model of serve --model, or nil. Neither of the two ever goes.
	starter, fixed *resident

	mu       sync.Mutex
	stored   map[modelKey]*resident
	active   map[database]activation
	visits   map[database]*visit
	releases int64
}

// A database is on one server, since two hosts of a list may be at different activations.
type database struct {
	server *server
	name   string
}

// A visit lasts while a database has clients.
type visit struct {
	// id is what backends announce models to. A pooler's backends outlive a visit, and must
	// announce them again to the next.
	id      string
	clients int
}

// A modelKey has the database, so that no database's owner can spoil another's download.
type modelKey struct {
	database database
	checksum string
}

// A resident is a model that is open, or on its way.
type resident struct {
	key       modelKey
	name      string
	predictor atomic.Pointer[predictor]
	// residents.mu guards these.
	users    int
	released int64

	// mu is held while the model is opened.
	mu       sync.Mutex
	download download
	failure  *sqlError
}

// An activation is a version of a database's row in pgtags.active.
type activation struct {
	model   *resident
	since   int64
	version uint32
}

func newResidents(config Config, logger *slog.Logger, metrics *metrics) (*residents, error) {
	rs := &residents{
		open: config.Open, limit: cmp.Or(config.MaxModels, DefaultMaxModels), logger: logger, metrics: metrics,
		starter: &resident{name: starterName}, stored: map[modelKey]*resident{}, active: map[database]activation{},
		visits: map[database]*visit{},
	}
	first, load := rs.starter, model.Starter
	if config.Model != nil {
		rs.fixed = &resident{}
		first, load = rs.fixed, func() (*model.Model, error) { return config.Model, nil }
	}
	if err := rs.start(first, load); err != nil {
		return nil, err
	}
	rs.device = first.predictor.Load().batcher.scorer.Device()
	return rs, nil
}

// start opens a model and tries it, which also loads the borders and the model's tables.
func (rs *residents) start(r *resident, load func() (*model.Model, error)) error {
	m, err := load()
	if err != nil {
		return err
	}
	scorer, err := rs.open(m)
	if err != nil {
		return err
	}
	first := model.Query{Place: vectorize.Place{Name: "pgtags", HasPosition: true}}
	if err := scorer.Score([]model.Query{first}, make([]model.Answer, 1)); err != nil {
		scorer.Close()
		return fmt.Errorf("try the model: %w", err)
	}
	r.predictor.Store(newPredictor(m, scorer, rs.metrics))
	return nil
}

// join counts a database's client until leave, and gives the id of the visit.
func (rs *residents) join(db database) string {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	v := rs.visits[db]
	if v == nil {
		v = &visit{id: rand.Text()}
		rs.visits[db] = v
	}
	v.clients++
	return v.id
}

func (rs *residents) leave(db database) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	v := rs.visits[db]
	if v.clients--; v.clients > 0 {
		return
	}
	delete(rs.visits, db)
	if last, known := rs.active[db]; known {
		delete(rs.active, db)
		rs.releaseLocked(last.model)
	}
}

// hold gives the model that a header names, open or not. It stays until release.
func (rs *residents) hold(db database, h header) *resident {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	key := modelKey{db, h.checksum}
	r := rs.stored[key]
	switch {
	case h.wanted == "" && rs.fixed != nil:
		r = rs.fixed
	case h.name == starterName:
		r = rs.starter
	case r == nil:
		r = &resident{key: key, name: h.name}
		rs.stored[key] = r
	}
	r.users++
	rs.trim()
	return r
}

// holdActive is like hold for the latest activation heard of. It gives nil if there is none.
func (rs *residents) holdActive(db database) *resident {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.active[db].model
	if r != nil {
		r.users++
	}
	return r
}

func (rs *residents) release(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.releaseLocked(r)
}

func (rs *residents) releaseLocked(r *resident) {
	rs.releases++
	r.users, r.released = r.users-1, rs.releases
	rs.trim()
}

// heard notes that an open model is a database's active one.
func (rs *residents) heard(db database, next activation) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	last, known := rs.active[db]
	if known && (next == last || next.since < last.since) {
		return
	}
	next.model.users++
	rs.active[db] = next
	if known {
		rs.releaseLocked(last.model)
	}
}

// activeVersion is 0 if the proxy has heard of no activation in the database.
func (rs *residents) activeVersion(db database) uint32 {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.active[db].version
}

// discard lets a later call try again with a model that could not be opened.
func (rs *residents) discard(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.stored, r.key)
	rs.trim()
}

func (rs *residents) trim() {
	for len(rs.stored) > rs.limit {
		var oldest *resident
		for _, r := range rs.stored {
			if r.users == 0 && (oldest == nil || r.released < oldest.released) {
				oldest = r
			}
		}
		if oldest == nil {
			break
		}
		delete(rs.stored, oldest.key)
		go func() {
			if err := panics.Catch(func() error { oldest.close(); return nil }); err != nil {
				rs.logger.Error("cannot close a model", "model", oldest.name, "error", err)
			}
		}()
	}
	rs.metrics.models.Set(float64(len(rs.stored)))
}

func (rs *residents) close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.stored {
		r.close()
	}
	rs.starter.close()
	if rs.fixed != nil {
		rs.fixed.close()
	}
}

func (r *resident) close() {
	if p := r.predictor.Load(); p != nil {
		p.batcher.scorer.Close()
	}
}
