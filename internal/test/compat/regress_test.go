//go:build regress

package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

var allPassed = regexp.MustCompile(`All \d+ tests passed`)

// Each run has a fresh server, since the suite leaves roles and tablespaces behind.
func TestRegressionSuite(t *testing.T) {
	t.Setenv("PGTAGS_POSTGRES_BIN", installed(t, "regress/postgres/bin"))
	options := postgres.Options{Settings: map[string]string{"max_prepared_transactions": "2"}}

	t.Run("direct", func(t *testing.T) {
		runSuite(t, pgtest.Config(t, pgtest.NewServer(t, options), "postgres"))
	})
	t.Run("proxied", func(t *testing.T) {
		upstream := pgtest.NewServer(t, options).URL("postgres")
		proxy := stack.Serve(t, stack.Build(t), upstream)
		runSuite(t, proxy.Config(t, upstream))
		sessions := int(proxy.Metrics(t)["pgtags_sessions_total"])
		if sessions == 0 {
			t.Error("the suite bypassed the proxy")
		}
		t.Logf("%d sessions crossed the proxy", sessions)
	})
}

func runSuite(t *testing.T, login *pgx.ConnConfig) {
	t.Helper()
	suite, root := installed(t, "regress/suite"), installed(t, "regress/postgres")
	output := pgtest.OpenTempDir(t)
	results := filepath.Join(output, "results") // The server writes here too.
	stack.Check(t, os.Mkdir(results, 0o700))
	stack.Check(t, os.Chmod(results, 0o777))

	report, err := clientCommand(t, login, filepath.Join(root, "lib/pgxs/src/test/regress/pg_regress"),
		"--bindir", filepath.Join(root, "bin"), "--dlpath", filepath.Join(root, "lib"),
		"--inputdir", suite, "--outputdir", output, "--schedule", filepath.Join(suite, "parallel_schedule"),
		"--max-connections", "4").CombinedOutput()
	summary := allPassed.Find(report)
	if err != nil || summary == nil {
		differences, _ := os.ReadFile(filepath.Join(output, "regression.diffs")) // There are none if it could not start.
		t.Fatalf("pg_regress: %v\n%s\n%s", err, report, differences)
	}
	t.Logf("%s", summary)
}
