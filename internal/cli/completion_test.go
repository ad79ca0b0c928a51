package cli_test

import (
	"strings"
	"testing"
)

func TestCompletionOffersCommandsFlagsAndChoices(t *testing.T) {
	for line, want := range map[string]string{
		"pgtags":                          "",
		"pgtags se":                       "serve",
		"pgtags tr":                       "train",
		"pgtags migrate ":                 "up down version",
		"pgtags migrate up --up":          "--upstream",
		"pgtags serve --tls":              "--tls-cert --tls-key",
		"pgtags serve --device ":          "auto cpu cuda",
		"pgtags serve --device=c":         "cpu cuda",
		"pgtags serve --migrate --dev":    "--device",
		"pgtags serve --model ":           "",
		"pgtags predict ":                 "",
		"pgtags backfill places --dry":    "--dry-run",
		"pgtags backfill --where undo un": "undo unsure",
		"pgtags completion ":              "bash zsh fish",
		"pgtags completion bash --l":      "",
		"pgtags frobnicate --x=":          "",
	} {
		stdout, stderr, code := run(t, "completion", "bash", "--line="+line)
		if got := strings.Join(strings.Fields(stdout), " "); got != want || code != 0 {
			t.Errorf("%q: got %q, want %q; exit %d, stderr %q", line, got, want, code, stderr)
		}
	}
}
