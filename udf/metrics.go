package udf

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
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
	trainings prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) *metrics {
	factory := promauto.With(registerer)
	return &metrics{
		rows: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "pgtags_rows_total", Help: "Rows scored, by mechanism.",
		}, []string{"mechanism"}),
		trainings: factory.NewGauge(prometheus.GaugeOpts{Name: "pgtags_trainings", Help: "Calls of pgtags.train in progress."}),
	}
}

func (m *metrics) scored(by mechanism, rows int) {
	m.rows.WithLabelValues(string(by)).Add(float64(rows))
}
