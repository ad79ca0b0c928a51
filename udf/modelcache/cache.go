// Package modelcache keeps models in a proxy's memory, and says which one a call uses.
//
// Postgres names the model of each request, and a [Session] keeps that for its transaction. A model that
// the cache lacks comes in parts, through the backends that wait for it.
package modelcache

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
)

// starterName is the name of the built-in model in every database.
const starterName = "starter"

// Config sets up a [Cache].
type Config struct {
	// Open puts a model on a device.
	Open func(*model.Model) (*predict.Predictor, error)
	// Fixed, if set, serves the calls that name no model, in place of each database's active one.
	Fixed *model.Model
	// Limit is the number of stored models above which unused ones are dropped. It is also the most that one transaction may name.
	Limit   int
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// A Cache is safe for concurrent use.
//
// Invariants:
//   - A model stays while a transaction uses it or it is the active one of a database with
//     clients. Past the limit, the others go, longest unused first.
//   - What is known of a database ends with its last client, since it may then be dropped
//     and another take its name.
//   - mu is held only briefly, since sessions take it on the relaying thread.
//   - A database's active model moves only forward, and only to a committed one. So whoever
//     has told the proxy of an activation gets that model or a later one.
type Cache struct {
	config Config
	size   prometheus.Gauge
	loads  prometheus.Counter
	device string
	// fixed is nil without Config.Fixed. These two are never dropped.
	starter, fixed *entry

	mu        sync.Mutex
	stored    map[modelKey]*entry
	databases map[Database]*databaseState
	releases  int64
}

// A Database includes its server, since two hosts of the upstream's list may have different active models.
type Database struct {
	Host string
	Port uint16
	Name string
}

// A databaseState lasts while a database has clients.
type databaseState struct {
	// generation is random, and changes whenever the cache has forgotten the database. A backend remembers
	// to which generation it announced the active model. A pooler's backend may outlive that, and then announces again.
	generation string
	clients    int
	active     activation
}

// A modelKey includes the database, so that one database's owner cannot spoil another's download.
type modelKey struct {
	database Database
	checksum string
}

// An entry is a model that is open, or is being downloaded.
type entry struct {
	key       modelKey
	name      string
	predictor atomic.Pointer[predict.Predictor]
	// Cache.mu guards these.
	users    int
	released int64

	// mu is held while the model is opened.
	mu       sync.Mutex
	download download
	failure  *protocol.Error
}

// An activation is a version of a database's row in pgtags.active. It is zero until one has been announced.
type activation struct {
	model   *entry
	since   int64
	version uint32
}

// New opens the fixed model, or else the starter.
func New(config Config) (*Cache, error) {
	factory := promauto.With(config.Metrics)
	c := &Cache{
		config: config, starter: &entry{name: starterName}, stored: map[modelKey]*entry{}, databases: map[Database]*databaseState{},
		size:  factory.NewGauge(prometheus.GaugeOpts{Name: "pgtags_models", Help: "Stored models in memory."}),
		loads: factory.NewCounter(prometheus.CounterOpts{Name: "pgtags_model_loads_total", Help: "Stored models read from Postgres."}),
	}
	first, load := c.starter, model.Starter
	if config.Fixed != nil {
		c.fixed = &entry{}
		first, load = c.fixed, func() (*model.Model, error) { return config.Fixed, nil }
	}
	if err := c.open(first, load); err != nil {
		return nil, err
	}
	c.device = first.predictor.Load().Device()
	return c, nil
}

// Device says where the model that was opened first runs.
func (c *Cache) Device() string { return c.device }

// Starter gives the built-in model. If that cannot be opened, it gives nil and a reply with the error.
func (c *Cache) Starter() (*predict.Predictor, protocol.Reply) {
	instead := c.openIfComplete(c.starter)
	return c.starter.predictor.Load(), instead
}

func (c *Cache) open(e *entry, load func() (*model.Model, error)) error {
	m, err := load()
	if err != nil {
		return err
	}
	p, err := c.config.Open(m)
	e.predictor.Store(p)
	return err
}

// Join counts a database's client until the session is closed.
func (c *Cache) Join(database Database) *Session {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.databases[database]
	if state == nil {
		state = &databaseState{generation: rand.Text()}
		c.databases[database] = state
	}
	state.clients++
	return &Session{cache: c, database: database, state: state}
}

func (c *Cache) leave(database Database) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.databases[database]
	state.clients--
	if state.clients > 0 {
		return
	}
	delete(c.databases, database)
	if state.active.model != nil {
		c.releaseLocked(state.active.model)
	}
}

// hold gives the entry of the model that a header names, open or not. It is not dropped until release is called.
func (c *Cache) hold(database Database, h protocol.Header) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := modelKey{database, h.Checksum}
	e := c.stored[key]
	switch {
	case h.Wanted == "" && c.fixed != nil:
		e = c.fixed
	case h.Name == starterName:
		e = c.starter
	case e == nil:
		key.checksum = strings.Clone(key.checksum)
		e = &entry{key: key, name: strings.Clone(h.Name)}
		c.stored[key] = e
	}
	e.users++
	c.trim()
	return e
}

// holdActive is like hold for the latest activation announced. It gives nil if there is none.
func (c *Cache) holdActive(state *databaseState) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := state.active.model
	if e != nil {
		e.users++
	}
	return e
}

func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.releaseLocked(e)
}

func (c *Cache) releaseLocked(e *entry) {
	c.releases++
	e.users, e.released = e.users-1, c.releases
	c.trim()
}

// announce notes that an open model is a database's active one.
func (c *Cache) announce(state *databaseState, next activation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := state.active
	if last.model != nil && (next == last || next.since < last.since) {
		return
	}
	next.model.users++
	state.active = next
	if last.model != nil {
		c.releaseLocked(last.model)
	}
}

// discard lets a later call try again with a model that could not be opened.
func (c *Cache) discard(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.stored, e.key)
	c.trim()
}

func (c *Cache) trim() {
	for len(c.stored) > c.config.Limit {
		var oldest *entry
		for _, e := range c.stored {
			if e.users == 0 && (oldest == nil || e.released < oldest.released) {
				oldest = e
			}
		}
		if oldest == nil {
			break
		}
		delete(c.stored, oldest.key)
		go func() {
			if err := panics.Catch(func() error { oldest.close(); return nil }); err != nil {
				c.config.Logger.Error("cannot close a model", "model", oldest.name, "error", err)
			}
		}()
	}
	c.size.Set(float64(len(c.stored)))
}

// Close frees every model.
func (c *Cache) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.stored {
		e.close()
	}
	c.starter.close()
	if c.fixed != nil {
		c.fixed.close()
	}
}

func (e *entry) close() {
	if p := e.predictor.Load(); p != nil {
		p.Close()
	}
}
