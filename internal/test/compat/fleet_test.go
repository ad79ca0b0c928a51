//go:build compat

package compat

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// A fleet is what docs/scaling.md describes: HAProxy, three proxies with TLS, a primary
// and its standby. The site's login is the port for writing.
type fleet struct {
	site
	reader           *pgx.ConnConfig
	primary, standby *postgres.Server
	certificate      string // the proxies' own
}

func newFleet(t *testing.T, rows int) *fleet {
	t.Helper()
	f := &fleet{primary: pgtest.NewServer(t, postgres.Options{})}
	direct := pgtest.NewDatabaseOn(t, f.primary)
	stack.Check(t, schema.Up(t.Context(), direct))
	f.direct = pgtest.Connect(t, direct)
	f.load(t, rows)
	f.standby = pgtest.NewStandby(t, f.primary)

	binary := stack.Build(t)
	cert, key := pgtest.NewCertificate(t)
	bothHosts := strings.Replace(direct.ConnString(), f.primary.Addr(), f.primary.Addr()+","+f.standby.Addr(), 1)
	for _, wanted := range []string{"primary", "primary", "prefer-standby"} {
		f.proxies = append(f.proxies, stack.Serve(t, binary, bothHosts+"&target_session_attrs="+wanted,
			"--migrate=false", "--tls-cert", cert, "--tls-key", key))
	}

	login := func(addr string) *pgx.ConnConfig {
		url := strings.NewReplacer(f.primary.Addr(), addr, "sslmode=disable", "sslmode=verify-full&sslrootcert="+cert).Replace(direct.ConnString())
		config, err := pgx.ParseConfig(url)
		stack.Check(t, err)
		return config
	}
	write, read := startHAProxy(t, f.proxies)
	f.login, f.reader = login(write), login(read)
	f.certificate = cert
	return f
}

// startHAProxy runs the documented configuration, with nothing changed but its addresses.
func startHAProxy(t *testing.T, proxies []*stack.Proxy) (write, read string) {
	t.Helper()
	write, read = freeAddr(t), freeAddr(t)
	addresses := []string{"bind :5432", "bind " + write, "bind :5433", "bind " + read}
	for i, proxy := range proxies {
		_, httpPort, _ := net.SplitHostPort(proxy.HTTPAddr)
		documented := fmt.Sprintf("proxy%d.example.com:6543", i+1)
		addresses = append(addresses, documented+" check port 8080", proxy.Addr+" check port "+httpPort, documented, proxy.Addr)
	}
	config := strings.NewReplacer(addresses...).Replace(readFile(t, repository+"/docs/haproxy.cfg"))
	if strings.Contains(config, "example.com") || strings.Contains(config, "bind :") {
		t.Fatalf("an address is left in:\n%s", config)
	}
	path := filepath.Join(t.TempDir(), "haproxy.cfg")
	stack.Check(t, os.WriteFile(path, []byte(config), 0o600))

	// -dW refuses a configuration that draws a warning.
	balancer, err := rig.Start(t.Context(), exec.CommandContext(context.WithoutCancel(t.Context()), "/usr/sbin/haproxy", "-db", "-dW", "-f", path), write)
	stack.Check(t, err)
	t.Cleanup(func() { _ = balancer.Stop() }) // HAProxy takes SIGTERM as a failure.
	return write, read
}

// whoCounts runs a step, and gives the indexes of the proxies at which a counter rose.
func (f *fleet) whoCounts(t *testing.T, counter string, step func()) (rose []int) {
	t.Helper()
	var before []float64
	for _, proxy := range f.proxies {
		before = append(before, proxy.Metrics(t)[counter])
	}
	step()
	for i, proxy := range f.proxies {
		if proxy.Metrics(t)[counter] > before[i] {
			rose = append(rose, i)
		}
	}
	return rose
}

// connectBy connects through HAProxy until it lands at the given proxy. HAProxy prefers the proxy with
// the fewest connections, so those that land elsewhere stay open until then, and no longer.
func (f *fleet) connectBy(t *testing.T, proxy int) (conn *pgx.Conn) {
	t.Helper()
	var elsewhere []*pgx.Conn
	eventually(t, func() error {
		at := f.whoCounts(t, "pgtags_sessions_total", func() { conn = pgtest.Connect(t, f.reader) })
		if len(at) != 1 || at[0] != proxy {
			elsewhere = append(elsewhere, conn)
			return fmt.Errorf("HAProxy chose proxies %v, never %d", at, proxy)
		}
		return nil
	})
	for _, other := range elsewhere {
		stack.Check(t, other.Close(t.Context()))
	}
	return conn
}

func freeAddr(t *testing.T) string {
	t.Helper()
	addr, err := rig.FreeAddr(t.Context())
	stack.Check(t, err)
	return addr
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	stack.Check(t, err)
	return string(content)
}
