package differential

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
)

var all = flag.Bool("all", false, "run every query under every condition, not a share of them under each")

func TestMain(m *testing.M) { pgtest.Main(m) }

// A condition is how, where and as whom cases run.
type condition struct {
	name     string
	protocol protocol
	role     string // curator if empty
	settings map[string]string

	// route leads to the proxied database by another way than the arena's own proxy.
	route func(*testing.T, *arena) *pgx.ConnConfig

	// writes has the tables compared and reset after each case.
	writes bool
}

func (c condition) login(config *pgx.ConnConfig) *pgx.ConnConfig {
	config = config.Copy()
	config.User, config.Password = cmp.Or(c.role, "curator"), password
	maps.Copy(config.RuntimeParams, c.settings)
	return config
}

var (
	extended = protocol{extended: true, binary: true}

	protocols = []condition{{name: "simple"}, {name: "extended", protocol: extended}}

	conditions = []condition{
		{name: "row-limited portal", protocol: protocol{extended: true, maxRows: 23}},
		{name: "pipeline", protocol: protocol{extended: true, pipeline: true}},
		{name: "read uncommitted", settings: map[string]string{"default_transaction_isolation": "read uncommitted"}},
		{name: "repeatable read", protocol: extended, settings: map[string]string{"default_transaction_isolation": "repeatable read"}},
		{name: "serializable", settings: map[string]string{"default_transaction_isolation": "serializable"}},
		{name: "read only", protocol: extended, settings: map[string]string{"default_transaction_read_only": "on"}},
		{name: "hot standby", route: toStandby},
		{name: "another database", protocol: extended, route: fromAnotherDatabase},
		{name: "only SELECT and EXECUTE", role: "reader"},
		{name: "row security", protocol: extended, role: "tenant"},
		{name: "odd settings", protocol: protocol{extended: true}, settings: map[string]string{
			"extra_float_digits": "-12", "bytea_output": "escape", "client_min_messages": "error", "array_nulls": "off",
			"plan_cache_mode": "force_generic_plan", "quote_all_identifiers": "on", "transform_null_equals": "on",
		}},
	}
)

func toStandby(t *testing.T, a *arena) *pgx.ConnConfig {
	t.Helper()
	standby := pgtest.NewStandby(t, pgtest.Shared(t))
	return proxytest.Start(t, proxy.Config{Upstream: pgtest.Config(t, standby, a.stack.Direct.Database)})
}

func fromAnotherDatabase(t *testing.T, a *arena) *pgx.ConnConfig {
	t.Helper()
	config := proxytest.New(t).Proxied
	config.Database = a.stack.Direct.Database
	return config
}

func TestQueries(t *testing.T) {
	t.Parallel()
	a, cases := newArena(t), loadCases(t, "queries")
	for _, under := range protocols {
		t.Run(under.name, func(t *testing.T) { a.compare(t, under, cases) })
	}
	for turn, under := range conditions {
		var share []testCase
		for i, c := range cases {
			if *all || i%len(conditions) == turn {
				share = append(share, c)
			}
		}
		t.Run(under.name, func(t *testing.T) { a.compare(t, under, share) })
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	a, cases := newArena(t), loadCases(t, "scripts")
	for _, under := range protocols {
		under.writes = true
		t.Run(under.name, func(t *testing.T) { a.compare(t, under, cases) })
	}
}

// Equal results would mean little if every place got the same answer, or if the tables
// were too small for all of the proxy's mechanisms to come into play.
func TestFixtureIsDemanding(t *testing.T) {
	t.Parallel()
	metrics := prometheus.NewRegistry()
	conn := pgtest.Connect(t, proxytest.Start(t, proxy.Config{Upstream: newArena(t).stack.Direct, Metrics: metrics}))
	pgtest.Exec(t, conn, "SELECT complete_tags(name, hours, lat, lon) FROM places")
	var distinct, null, empty, several int
	check(t, conn.QueryRow(t.Context(), `
		SELECT count(DISTINCT predicted), count(*) FILTER (WHERE predicted IS NULL),
		       count(*) FILTER (WHERE predicted = '{}'), count(*) FILTER (WHERE cardinality(predicted) > 1)
		FROM tagged`).Scan(&distinct, &null, &empty, &several))
	if distinct < 20 || null == 0 || empty == 0 || several == 0 {
		t.Errorf("%d distinct answers; %d are NULL, %d empty and %d have several tags", distinct, null, empty, several)
	}

	families, err := metrics.Gather()
	check(t, err)
	var used []string
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "pgtags_rows_total" && metric.GetCounter().GetValue() > 0 {
				used = append(used, metric.GetLabel()[0].GetValue())
			}
		}
	}
	if !slices.Equal(used, []string{"ask", "read-ahead", "stream"}) {
		t.Errorf("mechanisms used: %v", used)
	}
}
