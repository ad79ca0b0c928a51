package udf

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
)

// Limits of [Config].
const (
	DefaultMaxArgumentBytes   = 16 << 10
	DefaultServiceConnections = 8
	DefaultMaxModels          = 8
	DefaultMaxTrainings       = 1
	DefaultMaxTrainingRows    = 5_000_000

	// The catalog functions stream texts up to the first size, and cut them past the second.
	smallestArgumentLimit = 1 << 10
	largestArgumentLimit  = 64 << 10
	// maxKnownBytes has room for every tag of a large vocabulary.
	maxKnownBytes = 1 << 20
)

// protocol is the version that pgtags.protocol gives.
const protocol = 2

// claimCode is the SQLSTATE of the functions' messages to the proxy.
const claimCode = "PT001"

// Config sets up an [Engine]. Zero values are defaults.
type Config struct {
	// Upstream is where service connections log in, as the role that owns the functions.
	Upstream *pgconn.Config
	// Model, if set, serves the calls that name none, in place of each database's active model.
	Model *model.Model
	// Open puts a model on a device. A scorer must stay right after it is closed.
	Open func(*model.Model) (model.Scorer, error)
	// Train serves pgtags.train.
	Train   Trainer
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// MaxArgumentBytes limits each text argument.
	MaxArgumentBytes int
	// ServiceConnections limits the connections that carry replies.
	ServiceConnections int
	// MaxModels limits the stored models in memory, and those that one transaction uses.
	MaxModels int
	// MaxTrainings limits the calls of pgtags.train at once, and MaxTrainingRows the rows of each.
	MaxTrainings, MaxTrainingRows int
}

// An Engine serves all the connections of one proxy. It is safe for concurrent use.
type Engine struct {
	id string
	// restoreKey stands in for a secret that a restore has yet to load. Every client can read it.
	restoreKey       string
	logger           *slog.Logger
	metrics          *metrics
	maxArgumentBytes int
	models           *residents
	servers          *servers

	train           Trainer
	trainingSlots   chan struct{}
	maxTrainingRows int
}

// New opens a service connection, and checks that the functions will be able to see it.
func New(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		id:               rand.Text(),
		restoreKey:       rand.Text(),
		logger:           cmp.Or(config.Logger, slog.Default()),
		metrics:          newMetrics(config.Metrics),
		maxArgumentBytes: cmp.Or(config.MaxArgumentBytes, DefaultMaxArgumentBytes),
		train:            config.Train,
		trainingSlots:    make(chan struct{}, cmp.Or(config.MaxTrainings, DefaultMaxTrainings)),
		maxTrainingRows:  cmp.Or(config.MaxTrainingRows, DefaultMaxTrainingRows),
	}
	if e.maxArgumentBytes < smallestArgumentLimit || e.maxArgumentBytes > largestArgumentLimit {
		return nil, fmt.Errorf("the argument limit must be from %d to %d bytes", smallestArgumentLimit, largestArgumentLimit)
	}
	e.servers = newServers(config.Upstream, e.id, cmp.Or(config.ServiceConnections, DefaultServiceConnections), e.logger)
	first, err := e.servers.current(ctx)
	if err != nil {
		return nil, err
	}
	// Read now: later, a full PgBouncer pool might have no connection to spare.
	if _, err := first.secrets.refresh(ctx, config.Upstream.Database); err != nil {
		return nil, fmt.Errorf("%w; connect as the role that ran \"pgtags migrate up\"", err)
	}
	if e.models, err = newResidents(config, e.logger, e.metrics); err != nil {
		return nil, err
	}
	if _, err := first.service(ctx); err != nil {
		e.models.close()
		return nil, err
	}
	return e, nil
}

// Attach makes a proxy pass its sessions to the engine.
func (e *Engine) Attach(config *pgwire.Config) {
	config.NewHandler = func(wire pgwire.Session) pgwire.Handler {
		server := e.servers.at(wire.Server())
		// Behind PgBouncer a call fails at once unless the service is already there. If it
		// cannot open, a call tries again and logs the cause.
		_, _ = server.service(context.Background())
		db := database{server, wire.Database()}
		return &session{engine: e, wire: wire, visit: e.models.join(db), channel: channel{server: server}, pins: pins{models: e.models, database: db}}
	}
	config.Wants = sql.Mentions
	config.TrimContext = sql.WithoutHelpers
	config.ClaimCode = claimCode
	config.ClaimsLarge = func(start []byte) bool {
		_, ok := parseEnvelope(start)
		return ok
	}
	settings := map[string]string{"pgtags.proxy": e.id, "pgtags.restore_key": e.restoreKey}
	maps.Copy(settings, config.Settings)
	config.Settings = settings
}

// Ping fails if replies cannot reach the server that a new client would.
func (e *Engine) Ping(ctx context.Context) error {
	current, err := e.servers.current(ctx)
	if err != nil {
		return err
	}
	service, err := current.service(ctx)
	if err != nil {
		return err
	}
	return service.ping(ctx)
}

// Device says where the model that was opened at the start runs.
func (e *Engine) Device() string { return e.models.device }

// Close ends the service connections and frees the models. Call it after the proxy has shut down.
func (e *Engine) Close() {
	e.servers.close()
	e.models.close()
}

func (e *Engine) modelFailed(err error) reply {
	e.logger.Error("scoring failed", "error", err)
	return reply{sqlError: &sqlError{pgerrcode.InternalError, "the pgtags model failed", "See the proxy's log."}}
}
