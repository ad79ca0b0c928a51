package cli_test

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/proxytest"
)

func TestModelsFromPushToDelete(t *testing.T) {
	t.Chdir(t.TempDir())
	stack := proxytest.New(t)
	t.Setenv("PGTAGS_UPSTREAM", stack.Proxied.ConnString())
	file := proxytest.TinyModel(t, "Bank")
	for name, contents := range map[string][]byte{
		"banks": file, "banks.pgtags": file, "cut.pgtags": file[:len(file)-1], "places.csv": []byte("name,tags\nNational Bank,{Bank}\nCity Pharmacy,{Pharmacy}\n"),
	} {
		if err := os.WriteFile(name, contents, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		command string
		code    int
		want    string
	}{
		{"models push v1 cut.pgtags", 1, "cut.pgtags.*damaged"},
		{"models push v1 places.csv", 1, "places.csv.*not a pgtags model"},
		{"models push v1 banks.pgtags", 0, "Stored"},
		{"models activate v2", 1, `"v2" does not exist`},
		{"models activate v1", 0, "is active"},
		{"models list", 0, `starter +default .*\nv1 +yes +default +1 +20 `},
		{"models list --json", 0, `"name": "v1",\s+"active": true`},
		{"models pull v1 copy.pgtags", 0, "Wrote"},
		{"models pull starter starter.pgtags", 0, "Wrote"},
		{"models compare v1 starter.pgtags", 0, `Only starter.pgtags has: .* more`},
		{"models compare v1 starter --data places.csv", 0, `(?s)recall +50.0% +100.0%.*differ on 1 of 2 rows.*Pharmacy +1 +0.0% +100.0%`},
		{"evaluate --model v1 --data places.csv", 0, `default +0.50 +50.0% +50.0%`},
		{"evaluate --model starter --data places.csv", 0, `\nPharmacy +1 +100.0%`},
		{"evaluate --model banks --data places.csv", 1, `"banks" does not exist.*write ./banks`},
		{"evaluate --model banks --data places.csv --upstream=", 0, `default +0.50 +50.0% +50.0%`},
		{"cultures --model v1 --data places.csv --cultures JP,FR", 1, `has learnt none`},
		{"review --model v2 --data places.csv", 1, `"v2" does not exist`},
		{"serve --model v2", 1, `"v2" does not exist`},
		{"version --model starter --device cpu", 0, `model: +starter`},
		{"models delete v1", 1, "is active"},
		{"migrate down", 1, "stored models.*--force"},
		{"models rollback", 0, `"starter" is active again`},
		{"models rollback", 1, "no activation"},
		{"models delete v1", 0, "Deleted"},
		{"migrate down --force", 0, "installed: 0"},
		{"models list", 1, "migrate up"},
	} {
		stdout, stderr, code := run(t, strings.Fields(step.command)...)
		if code != step.code || !regexp.MustCompile(step.want).MatchString(stdout+stderr) {
			t.Errorf("%s: exit %d, want %d and %s in:\n%s%s", step.command, code, step.code, step.want, stdout, stderr)
		}
	}
	if pulled, err := os.ReadFile("copy.pgtags"); err != nil || !bytes.Equal(pulled, file) {
		t.Errorf("the pulled file differs from the pushed one (%v)", err)
	}
}
