package cli_test

import (
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/cli"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func run(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errs strings.Builder
	code = cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &errs})
	return out.String(), errs.String(), code
}

func TestHelpAndVersionSucceed(t *testing.T) {
	for _, args := range [][]string{nil, {"--help"}, {"--version"}} {
		if stdout, stderr, code := run(t, args...); code != 0 || stderr != "" || !strings.Contains(stdout, "pgtags") {
			t.Errorf("%v: exit %d, stdout %q, stderr %q", args, code, stdout, stderr)
		}
	}
}

func TestUsageErrorNamesTheArgument(t *testing.T) {
	for _, argument := range []string{"frobnicate", "--frobnicate"} {
		if stdout, stderr, code := run(t, argument); code != 2 || stdout != "" || !strings.Contains(stderr, argument) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", argument, code, stdout, stderr)
		}
	}
}
