package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pgtags/pgtags/internal/backfill"
)

// lockWait is how long watch waits for a lock when it starts or stops.
const lockWait = time.Minute

// readyAfterTagging is how long /readyz succeeds after the last report that rows can be tagged.
const readyAfterTagging = 30 * time.Second

type watchCommand struct {
	upstreamFlag

	Run  watchRunCommand  `cmd:"" default:"withargs" help:"Tag a table, and then its new and changed rows. The word run may be left out."`
	Stop watchStopCommand `cmd:"" help:"End the watch of a table, and remove the triggers that fill its queue."`
}

// ProvideUpstream is called by kong, for the Run methods of the subcommands.
func (c *watchCommand) ProvideUpstream() (*pgx.ConnConfig, error) { return parseUpstream(c.Upstream) }

type watchRunCommand struct {
	taggingFlags
	Model      string `placeholder:"NAME|FILE" help:"A stored model, or a file if it has a / or ends in .pgtags. By default whichever is active."`
	HTTPListen string `placeholder:"ADDRESS" help:"Serve /metrics, /healthz and /readyz over HTTP here."`
	workersFlag
	logFlags
}

// Validate is called by kong.
func (c *watchRunCommand) Validate() error {
	return cmp.Or(c.taggingFlags.validate(), c.workersFlag.validate())
}

func (c *watchRunCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	logger, metrics := c.logger(streams.Err), newMetrics()
	gauge := func(name, help string) prometheus.Gauge {
		return promauto.With(metrics).NewGauge(prometheus.GaugeOpts{Namespace: "pgtags", Subsystem: "watch", Name: name, Help: help})
	}
	rows := gauge("backlog_rows", "Rows that wait to be tagged, for all workers of the table.")
	oldest := gauge("backlog_age_seconds", "How long the oldest of them has waited.")
	var lastTagging atomic.Int64
	if c.HTTPListen != "" {
		monitor, err := startMonitor(ctx, c.HTTPListen, metrics, func(w http.ResponseWriter, _ *http.Request) {
			if time.Since(time.Unix(lastTagging.Load(), 0)) > readyAfterTagging {
				http.Error(w, "rows cannot be tagged", http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ok")
		}, logger)
		if err != nil {
			return fmt.Errorf("--http-listen: %w", err)
		}
		defer monitor.Close()
	}
	options := c.options()
	options.Model, options.Pace = c.Model, backfill.Pace{Workers: c.Workers, Wait: lockWait}
	return backfill.Watch(ctx, upstream, backfill.WatchOptions{Options: options, Logger: logger, Report: func(backlog backfill.Backlog, tagging bool) {
		rows.Set(float64(backlog.Rows))
		oldest.Set(backlog.Oldest.Seconds())
		if tagging {
			lastTagging.Store(time.Now().Unix())
		}
	}})
}

type watchStopCommand struct{ tableArgument }

func (c *watchStopCommand) Run(ctx context.Context, streams Streams, upstream *pgx.ConnConfig) error {
	jobs, err := backfill.StopWatching(ctx, upstream, c.Table, lockWait)
	for _, job := range jobs {
		fmt.Fprintf(streams.Out, "job %d is stopped, and its tags stay\n", job)
	}
	return err
}
