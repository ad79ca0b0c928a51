package udf

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pgtags/pgtags/udf/readahead"
)

// A mechanism is a way of answering calls.
type mechanism string

const (
	byStream    mechanism = "stream"
	byAsk       mechanism = "ask"
	byReadAhead mechanism = "read-ahead"
)

type metrics struct {
	rows      *prometheus.CounterVec
	failures  *prometheus.CounterVec
	trainings prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		rows: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "pgtags_rows_total", Help: "Rows scored, by mechanism.",
		}, []string{"mechanism"}),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "pgtags_read_ahead_failures_total", Help: "Statements with many calls that read-ahead left to ask, by reason.",
		}, []string{"reason"}),
		trainings: factory.NewGauge(prometheus.GaugeOpts{Name: "pgtags_trainings", Help: "Calls of pgtags.train in progress."}),
	}
}

func (m *metrics) scored(by mechanism, rows int) {
	m.rows.WithLabelValues(string(by)).Add(float64(rows))
}

func (m *metrics) readAheadEnded(done readahead.Summary) {
	if done.Obstacle.Reason != "" {
		m.failures.WithLabelValues(done.Obstacle.Reason).Inc()
	}
}
