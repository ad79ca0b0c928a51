// Package stack gives the compatibility, channel and soak tests the real pgtags program in front
// of a private Postgres, a table of places, and the model's own answers for them.
package stack

import (
	"context"
	"net/http"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A Mechanism is a label of the metric pgtags_rows_total.
type Mechanism string

// The ways in which the proxy answers calls.
const (
	Stream    Mechanism = "stream"
	ReadAhead Mechanism = "read-ahead"
	Ask       Mechanism = "ask"
)

// A Proxy is "pgtags serve", running until its test ends.
type Proxy struct {
	*rig.Process

	// HTTPAddr is the host:port of its metrics and probes.
	HTTPAddr string

	killed bool
}

// Build compiles pgtags, and gives the program's path.
func Build(t testing.TB) string {
	t.Helper()
	binary, err := rig.Build(t.Context(), t.TempDir())
	Check(t, err)
	return binary
}

// Serve migrates the URL's database, and runs a proxy for it with further flags.
func Serve(t testing.TB, binary, upstream string, flags ...string) *Proxy {
	t.Helper()
	// The test's context would kill the proxy before it could shut down in order.
	ctx := context.WithoutCancel(t.Context())
	httpAddr, err := rig.FreeAddr(ctx)
	Check(t, err)
	process, err := rig.Serve(ctx, binary, upstream, append(flags, "--device=cpu", "--http-listen", httpAddr)...)
	Check(t, err)
	p := &Proxy{Process: process, HTTPAddr: httpAddr}
	t.Cleanup(func() {
		if err := p.Stop(); !p.killed {
			Check(t, err)
		}
	})
	return p
}

// Kill ends the proxy as a crash would. It needs Linux.
func (p *Proxy) Kill(t testing.TB) {
	t.Helper()
	proc, err := p.Proc()
	Check(t, err)
	process, err := os.FindProcess(proc.PID)
	Check(t, err)
	Check(t, process.Kill())
	p.killed = true
	_ = p.Stop() // This waits. Until the process is gone, its port still takes connections, and then drops them.
}

// Config points a libpq URL at the proxy.
func (p *Proxy) Config(t testing.TB, upstream string) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(p.URL(upstream))
	Check(t, err)
	return config
}

// Metrics holds counters and gauges by name, or as NAME/VALUE if they have a label.
type Metrics map[string]float64

// Rows is the number of calls that a mechanism has answered.
func (m Metrics) Rows(by Mechanism) int { return int(m["pgtags_rows_total/"+string(by)]) }

// Metrics reads the proxy's /metrics, and leaves no connection open.
func (p *Proxy) Metrics(t testing.TB) Metrics {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.HTTPAddr+"/metrics", nil)
	Check(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	Check(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	Check(t, err)

	metrics := Metrics{}
	for name, family := range families {
		for _, series := range family.GetMetric() {
			key := name
			if labels := series.GetLabel(); len(labels) > 0 {
				key += "/" + labels[0].GetValue()
			}
			metrics[key] = series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return metrics
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
