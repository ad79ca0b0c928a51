//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

var trailingSpace = regexp.MustCompile(`(?m) +$`)

// A terminal is that of someone who follows a page. $DB is the demo, and "db.example.com" is a server
// with an empty database places, whose owner is no superuser. Its folder has docs and a certificate.
type terminal struct {
	t           *testing.T
	folder      string
	environment []string
	// toHere turns the addresses of the pages into those of this test, and toPage turns them back.
	toHere, toPage *strings.Replacer
}

func newTerminal(t *testing.T) *terminal {
	cluster := pgtest.NewServer(t, postgres.Options{}) // Roles outlive a database, so pages share no server.
	upstream := pgtest.Config(t, cluster, "postgres")
	conn := pgtest.Connect(t, upstream)
	check(t, demo.Load(t.Context(), conn))
	pgtest.Exec(t, conn, "CREATE ROLE owner LOGIN CREATEROLE PASSWORD 'invented'")
	pgtest.Exec(t, conn, "CREATE DATABASE places OWNER owner")

	folder := t.TempDir()
	self, err := os.Executable()
	check(t, err)
	docs, err := filepath.Abs(root + "/docs")
	check(t, err)
	cert, key := pgtest.NewCertificate(t)
	for name, target := range map[string]string{"pgtags": self, "docs": docs, "proxy.crt": cert, "proxy.key": key} {
		check(t, os.Symlink(target, filepath.Join(folder, name)))
	}
	check(t, os.WriteFile(filepath.Join(folder, ".pgpass"), []byte("*:*:*:owner:invented\n"), 0o600))
	check(t, os.WriteFile(filepath.Join(folder, ".exports"), nil, 0o600))

	clients, err := rig.FreeAddr(t.Context())
	check(t, err)
	probes, err := rig.FreeAddr(t.Context())
	check(t, err)
	return &terminal{
		t: t, folder: folder,
		environment: append(pgtags(t).Env,
			"PATH="+strings.Join([]string{folder, filepath.Dir(cluster.Program("psql")), os.Getenv("PATH")}, ":"),
			"DB="+serve(t, upstream).url, "PGPASSFILE="+filepath.Join(folder, ".pgpass"),
			"PGCLIENTENCODING=UTF8", "PSQLRC="+os.DevNull, "LC_ALL=C"),
		toHere: strings.NewReplacer("db.example.com", cluster.Addr(), "0.0.0.0:6543", clients, "proxy.example.com:6543", clients, "127.0.0.1:8080", probes),
		toPage: strings.NewReplacer(cluster.Addr(), "db.example.com", clients, "0.0.0.0:6543", probes, "127.0.0.1:8080"),
	}
}

// run gives all that an example prints. A command that ends in & runs until the test ends.
func (m *terminal) run(e example) (string, error) {
	command, background := strings.CutSuffix(m.toHere.Replace(e.text), "&")
	switch {
	case e.isSQL:
		command, background = `psql "$DB" --set=ON_ERROR_STOP=1`, false
	case background:
		command = "exec env " + command
	}
	shell := exec.CommandContext(m.t.Context(), "sh", "-ec", ". ./.exports\n"+command+"\nexport -p >.exports")
	shell.Dir, shell.Env = m.folder, m.environment
	if e.isSQL {
		shell.Stdin = strings.NewReader(e.text)
	}
	if background {
		m.t.Cleanup(func() { _ = shell.Wait() }) // The end of the test has killed it.
		return "", shell.Start()
	}
	text, err := shell.CombinedOutput()
	return strings.TrimRight(trailingSpace.ReplaceAllString(m.toPage.Replace(string(text)), ""), "\n"), err
}
