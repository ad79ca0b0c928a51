package pgwire

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics count connections. Nothing is counted per message, which would cost speed.
type metrics struct {
	open                            prometheus.Gauge
	sessions, refusedLogins, panics prometheus.Counter
	cancels                         prometheus.Counter
	errors                          *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) (*metrics, error) {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &metrics{
		open: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "pgtags_connections", Help: "Client connections that count against the limit.",
		}),
		sessions:      counter("pgtags_sessions_total", "Clients that logged in."),
		refusedLogins: counter("pgtags_refused_logins_total", "Logins that Postgres refused."),
		panics:        counter("pgtags_panics_total", "Panics, each of which ended one connection."),
		cancels:       counter("pgtags_cancel_requests_total", "Cancel requests received."),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "pgtags_connection_errors_total", Help: "Connections that the proxy refused or ended with an error.",
		}, []string{"sqlstate"}),
	}
	if registry == nil {
		return m, nil
	}
	for _, collector := range []prometheus.Collector{m.open, m.sessions, m.refusedLogins, m.panics, m.cancels, m.errors} {
		if err := registry.Register(collector); err != nil {
			return nil, fmt.Errorf("register metrics: %w", err)
		}
	}
	return m, nil
}
