package udf

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize"
)

// Limits of [Config].
const (
	DefaultMaxArgumentBytes   = 16 << 10
	DefaultServiceConnections = 8

	// The catalog functions stream texts up to the first size, and cut them past the second.
	smallestArgumentLimit = 1 << 10
	largestArgumentLimit  = 64 << 10
)

// claimCode is the SQLSTATE of the functions' messages to the proxy.
const claimCode = "PT001"

// Config sets up an [Engine]. Zero values are defaults.
type Config struct {
	// Upstream is where service connections log in, as the role that owns the functions.
	Upstream *pgconn.Config
	// Tags is the vocabulary that Scorer's answers index.
	Tags    []string
	Scorer  model.Scorer
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// MaxArgumentBytes limits each text argument.
	MaxArgumentBytes int
	// ServiceConnections limits the connections that carry replies.
	ServiceConnections int
}

// An Engine serves all the connections of one proxy. It is safe for concurrent use.
type Engine struct {
	id               string
	logger           *slog.Logger
	metrics          *metrics
	maxArgumentBytes int
	predictor        *predictor
	service          *service
	secrets          *secrets
}

// New opens a service connection, and checks that the functions will be able to see it.
func New(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		id:               rand.Text(),
		logger:           cmp.Or(config.Logger, slog.Default()),
		metrics:          newMetrics(config.Metrics),
		maxArgumentBytes: cmp.Or(config.MaxArgumentBytes, DefaultMaxArgumentBytes),
		secrets:          newSecrets(config.Upstream),
	}
	if e.maxArgumentBytes < smallestArgumentLimit || e.maxArgumentBytes > largestArgumentLimit {
		return nil, fmt.Errorf("the argument limit must be from %d to %d bytes", smallestArgumentLimit, largestArgumentLimit)
	}
	e.predictor = newPredictor(config.Tags, config.Scorer, e.metrics)
	// Read now: later, a full PgBouncer pool might have no connection to spare.
	if _, err := e.secrets.refresh(ctx, config.Upstream.Database); err != nil {
		return nil, fmt.Errorf("%w; connect as the role that ran \"pgtags migrate up\"", err)
	}
	// The first call would otherwise wait for the borders and the model's tables to load.
	first := model.Query{Place: vectorize.Place{Name: "pgtags", HasPosition: true}}
	if err := config.Scorer.Score([]model.Query{first}, make([]model.Answer, 1)); err != nil {
		return nil, fmt.Errorf("try the model: %w", err)
	}
	var err error
	e.service, err = openService(ctx, config.Upstream, e.id, cmp.Or(config.ServiceConnections, DefaultServiceConnections), e.logger)
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Attach makes a proxy pass its sessions to the engine.
func (e *Engine) Attach(config *pgwire.Config) {
	config.NewHandler = func(wire pgwire.Session) pgwire.Handler { return &session{engine: e, wire: wire} }
	config.Wants = sql.Mentions
	config.ClaimCode = claimCode
	settings := map[string]string{"pgtags.proxy": e.id}
	maps.Copy(settings, config.Settings)
	config.Settings = settings
}

// Ping fails if replies cannot reach Postgres.
func (e *Engine) Ping(ctx context.Context) error { return e.service.ping(ctx) }

// Close ends the service connections. Call it after the proxy has shut down.
func (e *Engine) Close() { e.service.close() }
