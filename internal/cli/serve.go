package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/trainer"
	"github.com/pgtags/pgtags/migrations"
	"github.com/pgtags/pgtags/pgwire"
	"github.com/pgtags/pgtags/udf"
)

type serveCommand struct {
	upstreamFlag
	Listen  string `default:"127.0.0.1:6543" help:"Address that clients connect to. Off loopback, it needs --tls-cert."`
	Migrate bool   `help:"Install or update the functions in the upstream database first. This needs their owner's login."`
	Model   string `placeholder:"NAME|FILE" help:"Use this in place of each database's active model: a stored model, or a file if it has a / or ends in .pgtags."`
	deviceFlag

	securityFlags `group:"Security"`
	limitFlags    `group:"Limits"`

	HTTPListen      string        `group:"Operations" placeholder:"ADDRESS" help:"Serve /metrics, /healthz and /readyz over HTTP here."`
	ShutdownTimeout time.Duration `group:"Operations" default:"25s" help:"How long transactions may go on after SIGTERM or SIGINT."`
	logFlags        `group:"Operations"`
}

// proxyConfig is the part that serve and demo share.
func (f deviceFlag) proxyConfig() proxy.Config {
	return proxy.Config{Device: f.Device, Engine: udf.Config{Train: trainer.InChild("train-for-proxy")}}
}

// trainForProxyCommand is the process in which a proxy runs pgtags.train.
type trainForProxyCommand struct{}

func (trainForProxyCommand) Run(ctx context.Context, streams Streams) error {
	return trainer.Serve(ctx, streams.In, streams.Out)
}

type securityFlags struct {
	TLSCert           string `and:"tls" placeholder:"FILE" help:"PEM certificate chain for clients. It is read again when it changes."`
	TLSKey            string `and:"tls" placeholder:"FILE" help:"PEM private key of --tls-cert."`
	AllowPlaintext    bool   `help:"Off loopback, admit clients that do not use TLS."`
	AllowUnchallenged bool   `help:"Admit every login for which Postgres asks no password. A trust rule for the proxy's host then admits everyone."`
}

type limitFlags struct {
	MaxConnections     int           `default:"${max_connections}" help:"Most clients at once."`
	HandshakeTimeout   time.Duration `default:"${handshake_timeout}" help:"Time that a client has for TLS and login."`
	MaxLoginBytes      int           `default:"${max_login_bytes}" help:"Largest message before login."`
	MaxStatementBytes  int           `default:"${max_statement_bytes}" help:"Largest statement that is inspected. Longer ones still work, more slowly."`
	MaxTempBytes       int64         `default:"${max_temp_bytes}" help:"Most bytes of temporary files, which hold rows above 1 MB that have a call."`
	MaxArgumentBytes   int           `default:"${max_argument_bytes}" help:"Longest text argument of a call."`
	ServiceConnections int           `default:"${service_connections}" help:"Most idle connections of the proxy's own to Postgres. It has one for each database that makes calls."`
	MaxModels          int           `default:"${max_models}" help:"Most stored models that stay in memory, and that one transaction may use."`
	MaxTrainings       int           `default:"${max_trainings}" help:"Most calls of pgtags.train at once."`
	MaxTrainingRows    int           `default:"${max_training_rows}" help:"Most rows that a call of pgtags.train may read."`
}

var limitDefaults = kong.Vars{
	"max_connections":     strconv.Itoa(pgwire.DefaultMaxConnections),
	"handshake_timeout":   pgwire.DefaultHandshakeTimeout.String(),
	"max_login_bytes":     strconv.Itoa(pgwire.DefaultMaxLoginBytes),
	"max_statement_bytes": strconv.Itoa(pgwire.DefaultMaxStatementBytes),
	"max_temp_bytes":      strconv.FormatInt(pgwire.DefaultMaxTempBytes, 10),
	"max_argument_bytes":  strconv.Itoa(udf.DefaultMaxArgumentBytes),
	"service_connections": strconv.Itoa(udf.DefaultServiceConnections),
	"max_models":          strconv.Itoa(udf.DefaultMaxModels),
	"max_trainings":       strconv.Itoa(udf.DefaultMaxTrainings),
	"max_training_rows":   strconv.Itoa(udf.DefaultMaxTrainingRows),
}

// Validate refuses a limit of 0, which could be meant as "none" but would act as the default.
func (c *serveCommand) Validate() error {
	for flag, value := range map[string]int64{
		"max-connections":     int64(c.MaxConnections),
		"handshake-timeout":   int64(c.HandshakeTimeout),
		"max-login-bytes":     int64(c.MaxLoginBytes),
		"max-statement-bytes": int64(c.MaxStatementBytes),
		"max-temp-bytes":      c.MaxTempBytes,
		"max-argument-bytes":  int64(c.MaxArgumentBytes),
		"service-connections": int64(c.ServiceConnections),
		"max-models":          int64(c.MaxModels),
		"max-trainings":       int64(c.MaxTrainings),
		"max-training-rows":   int64(c.MaxTrainingRows),
		"shutdown-timeout":    int64(c.ShutdownTimeout),
	} {
		if value <= 0 {
			return fmt.Errorf("--%s must be above 0", flag)
		}
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context, streams Streams) error {
	signal.Ignore(syscall.SIGHUP) // operators send it to mean "reload"
	// An event loop that waits in the kernel keeps its Go processor for milliseconds, and would leave a core idle.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
	logger := c.logger(streams.Err)
	upstream, err := parseUpstream(c.Upstream)
	if err != nil {
		return err
	}
	config := c.proxyConfig()
	if c.Model != "" {
		if config.Engine.Model, err = loadModelOn(ctx, c.Upstream, c.Model); err != nil {
			return err
		}
	}
	if err := c.prepareSchema(ctx, upstream, logger); err != nil {
		return err
	}
	isOwner, err := schema.CheckService(ctx, upstream)
	if err != nil {
		return err
	}
	if isOwner {
		logger.Info(`the proxy's login has the rights of the schema's owner; give it one of its own with "pgtags migrate up --service-role NAME"`)
	}

	metrics := newMetrics()
	c.configure(&config)
	config.Upstream, config.Logger, config.Metrics = upstream, logger, metrics
	running, err := proxy.Start(ctx, config)
	if errors.Is(err, pgwire.ErrNeedsTLS) {
		return fmt.Errorf("%w: give --tls-cert and --tls-key, or --allow-plaintext", err)
	}
	if err != nil {
		return err
	}
	if c.HTTPListen != "" {
		monitor, err := startMonitor(ctx, c.HTTPListen, metrics, readiness(running, logger), logger)
		if err != nil {
			return errors.Join(fmt.Errorf("--http-listen: %w", err), c.drain(ctx, running))
		}
		defer monitor.Close()
	}
	logger.Info("serving", "address", running.Addr(), "upstream", upstream.Host, "database", upstream.Database,
		"device", running.Device(), "version", version())

	select {
	case <-ctx.Done():
		logger.Info("draining", "timeout", c.ShutdownTimeout.String())
	case <-running.Done():
	}
	return c.drain(ctx, running)
}

func (c *serveCommand) prepareSchema(ctx context.Context, upstream *pgx.ConnConfig, logger *slog.Logger) error {
	if c.Migrate {
		return schema.Up(ctx, withWarnings(upstream, func(warning string) { logger.Warn(warning) }))
	}
	err := schema.Check(ctx, upstream)
	if errors.Is(err, migrations.ErrOutdated) {
		return fmt.Errorf(`%w: as its owner, run "pgtags migrate up --upstream URL" or add --migrate`, err)
	}
	return err
}

func (c *serveCommand) configure(config *proxy.Config) {
	config.Listen = c.Listen
	config.Wire = pgwire.Config{
		CertFile:          c.TLSCert,
		KeyFile:           c.TLSKey,
		AllowPlaintext:    c.AllowPlaintext,
		AllowUnchallenged: c.AllowUnchallenged,
		MaxConnections:    c.MaxConnections,
		HandshakeTimeout:  c.HandshakeTimeout,
		MaxLoginBytes:     c.MaxLoginBytes,
		MaxStatementBytes: c.MaxStatementBytes,
		MaxTempBytes:      c.MaxTempBytes,
	}
	engine := &config.Engine
	engine.MaxArgumentBytes, engine.ServiceConnections, engine.MaxModels = c.MaxArgumentBytes, c.ServiceConnections, c.MaxModels
	engine.MaxTrainings, engine.MaxTrainingRows = c.MaxTrainings, c.MaxTrainingRows
}

// drain counts a missed deadline as a clean exit: it is the outcome that the flag asks for.
func (c *serveCommand) drain(ctx context.Context, running *proxy.Proxy) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.ShutdownTimeout)
	defer cancel()
	if err := running.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
