package udf

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/batcher"
	"github.com/pgtags/pgtags/udf/modelcache"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/service"
)

// Limits of [Config].
const (
	DefaultMaxArgumentBytes   = 16 << 10
	DefaultServiceConnections = 8
	DefaultMaxModels          = 8
	DefaultMaxTrainings       = 1
	DefaultMaxTrainingRows    = 5_000_000
)

// Config sets up an [Engine]. Zero values are defaults.
type Config struct {
	// Upstream is where service connections log in.
	Upstream *pgconn.Config
	// Model, if set, serves the calls that name none, in place of each database's active model.
	Model *model.Model
	// Open puts a model on a device. The scorer must go on giving right answers after it is closed.
	Open func(*model.Model) (model.Scorer, error)
	// Train serves pgtags.train.
	Train   Trainer
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	// MaxArgumentBytes limits each text argument.
	MaxArgumentBytes int
	// ServiceConnections limits the idle connections that are kept for replies.
	ServiceConnections int
	// MaxModels limits the stored models in memory, and those that one transaction uses.
	MaxModels int
	// MaxTrainings limits the calls of pgtags.train at once, and MaxTrainingRows the rows of each.
	MaxTrainings, MaxTrainingRows int
}

// An Engine serves all the connections of one proxy. It is safe for concurrent use.
type Engine struct {
	database string
	// restoreKey seals calls during a restore, until pgtags.secret has been loaded. Every client can read it.
	restoreKey       string
	logger           *slog.Logger
	metrics          *metrics
	maxArgumentBytes int
	models           *modelcache.Cache
	servers          *service.Servers

	train           Trainer
	trainingSlots   chan struct{}
	maxTrainingRows int
}

// New checks that calls can be answered, and opens the first model.
func New(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		database:         config.Upstream.Database,
		restoreKey:       rand.Text(),
		logger:           cmp.Or(config.Logger, slog.Default()),
		metrics:          newMetrics(config.Metrics),
		maxArgumentBytes: cmp.Or(config.MaxArgumentBytes, DefaultMaxArgumentBytes),
		train:            config.Train,
		trainingSlots:    make(chan struct{}, cmp.Or(config.MaxTrainings, DefaultMaxTrainings)),
		maxTrainingRows:  cmp.Or(config.MaxTrainingRows, DefaultMaxTrainingRows),
	}
	if e.maxArgumentBytes < protocol.SmallestArgumentLimit || e.maxArgumentBytes > protocol.LargestArgumentLimit {
		return nil, fmt.Errorf("the argument limit must be from %d to %d bytes", protocol.SmallestArgumentLimit, protocol.LargestArgumentLimit)
	}
	e.servers = service.NewServers(config.Upstream, cmp.Or(config.ServiceConnections, DefaultServiceConnections), e.logger)
	err := e.Ping(ctx)
	if err == nil {
		batches := batcher.NewMetrics(config.Metrics)
		e.models, err = modelcache.New(modelcache.Config{
			Fixed: config.Model, Limit: cmp.Or(config.MaxModels, DefaultMaxModels), Logger: e.logger, Metrics: config.Metrics,
			Open: func(m *model.Model) (*predict.Predictor, error) {
				scorer, err := config.Open(m)
				if err != nil {
					return nil, err
				}
				return predict.New(m, scorer, batches)
			},
		})
	}
	if err != nil {
		e.servers.Close()
		return nil, err
	}
	return e, nil
}

// Attach makes a proxy pass its sessions to the engine.
func (e *Engine) Attach(config *pgwire.Config) {
	config.NewHandler = func(wire pgwire.Session) pgwire.Handler { return e.newSession(wire) }
	config.Wants = sql.Mentions
	config.TrimContext = sql.WithoutHelpers
	config.ClaimCode = protocol.NoticeCode
	config.ClaimsLarge = func(start []byte) bool {
		_, ok := protocol.ParseEnvelope(start)
		return ok
	}
	config.Settings = func(ctx context.Context, host string, port uint16) map[string]string {
		settings := e.servers.At(host, port).Settings(ctx)
		if settings != nil {
			settings["pgtags.restore_key"] = e.restoreKey
		}
		return settings
	}
}

// Device says where the model that was opened at the start runs.
func (e *Engine) Device() string { return e.models.Device() }

// Close ends the service connections and frees the models. Call it after the proxy has shut down.
func (e *Engine) Close() {
	e.servers.Close()
	e.models.Close()
}

func (e *Engine) modelFailed(err error) protocol.Reply {
	e.logger.Error("scoring failed", "error", err)
	return protocol.Reply{Error: protocol.NewError(pgerrcode.InternalError, "the pgtags model failed", "See the proxy's log.")}
}
