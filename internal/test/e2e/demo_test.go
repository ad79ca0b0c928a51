//go:build unix

package e2e

import (
	"io"
	"net"
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const psqlLine = `psql '(postgres://.*)'`

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestDemoOffATerminalEndsAfterItsTour(t *testing.T) {
	t.Parallel()
	dir := pgtest.OpenTempDir(t)
	demo := pgtags(t, "demo")
	// The user's settings for another server must not matter.
	demo.Env = append(demo.Env, "TMPDIR="+dir, "PGOPTIONS=-c search_path=elsewhere", "PGSERVICE=production", "PGDATA=/nowhere")
	tour := output(t, demo)

	for _, pattern := range []string{
		`Zio Nando .*Restaurant\} +\| \{"Shoe Store"\}\n`, `Jalisco Gate .*\| \{"Fast Food",Mexican\}\n`, `Blue Harbor .*\| \{\} +\| \{Sushi,Restaurant`,
		"invented", `Bäckerei Morgenrot +\| \{Bakery`, `Bakery +\| name +\| Bakery +\| 0\.\d\d`, "GROUP BY", "known => tags", `\{"Late Night","Family Run",\w`, psqlLine,
	} {
		if !regexp.MustCompile(pattern).MatchString(tour) {
			t.Errorf("no %s in:\n%s", pattern, tour)
		}
	}
	if !isEmpty(dir) {
		t.Error("files are left behind")
	}
}

func TestDemoOnATerminalServesUntilStopped(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			dir, shown := pgtest.OpenTempDir(t), newScreen(t)
			demo := pgtags(t, "demo")
			demo.Env = append(demo.Env, "TMPDIR="+dir)
			terminal, err := pty.Start(demo)
			check(t, err)
			defer terminal.Close()
			go io.Copy(shown, terminal) //nolint:errcheck // It ends with an error when the terminal closes.

			conn := connect(t, shown.await(t, psqlLine))
			var postgres string
			check(t, conn.QueryRow(t.Context(), "SELECT host(inet_server_addr()) || ':' || inet_server_port()").Scan(&postgres))
			pgtest.Exec(t, conn, "SELECT name, complete_tags(name, hours, lat, lon, culture) FROM places")
			var tags string
			check(t, conn.QueryRow(t.Context(), "SELECT tags::text FROM places WHERE name = 'Maple Street Pizza Works'").Scan(&tags))
			if tags != `{"Late Night","Family Run"}` {
				t.Errorf("the tour left the tags %s, so the guides would show other output", tags)
			}

			check(t, demo.Process.Signal(signal))
			if err := demo.Wait(); signal == syscall.SIGKILL {
				eventually(t, "the files are gone", func() bool { return isEmpty(dir) })
			} else if err != nil || !isEmpty(dir) {
				t.Errorf("exit: %v; files gone: %t", err, isEmpty(dir))
			}
			if listens(postgres) {
				t.Error("Postgres is left running")
			}
		})
	}
}
