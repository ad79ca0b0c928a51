//go:build compat

package channel

import "testing"

// Some systems package these two modules apart from the server.
func TestModulesShowNoValues(t *testing.T) {
	newAudit(t, map[string]string{
		"shared_preload_libraries": "pg_stat_statements, auto_explain",

		"pg_stat_statements.track": "all", "pg_stat_statements.track_planning": "on",
		"auto_explain.log_min_duration": "0", "auto_explain.log_nested_statements": "on", "auto_explain.log_analyze": "on",
		"auto_explain.log_verbose": "on", "auto_explain.log_settings": "on", "auto_explain.log_triggers": "on",
	}, map[string]string{"pg_stat_statements": "SELECT query FROM pg_stat_statements"}).run(t)
}
