//go:build locales

package udf_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// This needs glibc's locale sources, and a Postgres that was built with translations.
func TestCallStacksInOtherLanguages(t *testing.T) {
	words := map[string]string{"de_DE": "Zeile", "ja_JP": "行目"}
	locales := pgtest.OpenTempDir(t)
	for locale := range words {
		if output, err := exec.CommandContext(t.Context(), "localedef", "-i", locale, "-f", "UTF-8", filepath.Join(locales, locale+".UTF-8")).CombinedOutput(); err != nil {
			t.Fatalf("localedef: %v: %s", err, output)
		}
	}
	t.Setenv("LOCPATH", locales)
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, pgtest.NewServer(t, postgres.Options{}))})
	pgtest.Exec(t, s.admin, expand(shapes))
	for locale, word := range words {
		c := s.connect()
		c.run("SET lc_messages = '" + locale + ".UTF-8'")
		for _, statement := range []string{countBanks, "CALL fill()", "DO $$ BEGIN PERFORM best_tag(ARGS)\nFROM \"places\"\nWHERE id > 1; END $$"} {
			s.expectReadAhead(c, statement)
		}
		stack := c.expectError("DO $$ BEGIN PERFORM best_tag('x', NULL, 999, 1); END $$", "22023").Where
		if !strings.Contains(stack, word) || strings.Contains(stack, "pgtags.") || !strings.Contains(stack, "best_tag(text") {
			t.Errorf("in %s the call stack is %q", locale, stack)
		}
	}
}
