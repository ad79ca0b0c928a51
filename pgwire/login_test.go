package pgwire_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

// exposedListener is on loopback, but says that it is not.
type exposedListener struct{ net.Listener }

func (l exposedListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func listenExposed() net.Listener { return exposedListener{must(net.Listen("tcp", "127.0.0.1:0"))} }

// A secureServer has TLS, a Unix socket, and a role named after each way to log in.
type secureServer struct {
	*postgres.Server
	certFile, keyFile, socketDir string
}

func newSecureServer(t *testing.T) *secureServer {
	s := &secureServer{socketDir: pgtest.OpenTempDir(t)}
	if err := os.Chmod(s.socketDir, 0o777); err != nil {
		t.Fatal(err)
	}
	s.certFile, s.keyFile = pgtest.NewCertificate(t)
	authority := s.socketDir + "/authority.pem"
	if err := os.WriteFile(authority, must(os.ReadFile(s.certFile)), 0o644); err != nil {
		t.Fatal(err)
	}
	s.Server = pgtest.NewServer(t, postgres.Options{
		CertFile: s.certFile, KeyFile: s.keyFile,
		Settings: map[string]string{"unix_socket_directories": s.socketDir, "ssl_ca_file": authority},
		HBA: []string{
			"host all trusted 127.0.0.1/32 trust", "local all trusted trust", "local all all scram-sha-256",
			"host all cleartext 127.0.0.1/32 password", "host all hashed 127.0.0.1/32 md5",
			"hostssl all certified 127.0.0.1/32 trust clientcert=verify-ca",
			"hostssl all plain_only 127.0.0.1/32 reject", "hostnossl all tls_only 127.0.0.1/32 reject",
		},
	})
	pgtest.Exec(t, pgtest.Connect(t, pgtest.Config(t, s.Server, "postgres")), `
		CREATE USER trusted; CREATE USER certified; CREATE USER cleartext PASSWORD 'sesame';
		CREATE USER plain_only PASSWORD 'sesame'; CREATE USER tls_only PASSWORD 'sesame';
		CREATE USER normalised PASSWORD U&'\2168'; CREATE USER prohibited PASSWORD U&'\2168\0007';
		SET password_encryption = md5; CREATE USER hashed PASSWORD 'sesame'`)
	return s
}

// upstream is the superuser's URL with other libpq options.
func (s *secureServer) upstream(options ...string) *pgconn.Config {
	address := must(url.Parse(s.URL("postgres")))
	address.RawQuery = strings.Join(options, "&")
	return must(pgconn.ParseConfig(address.String()))
}

func withOwnCertificate(t *testing.T, upstream *pgconn.Config) pgwire.Config {
	config := pgwire.Config{Upstream: upstream}
	config.CertFile, config.KeyFile = pgtest.NewCertificate(t)
	return config
}

func mustLogIn(t *testing.T, p *proxy, options ...string) {
	t.Helper()
	if err := p.try(t, options...); err != nil {
		t.Errorf("%v: %v", options, err)
	}
}

func TestLogin(t *testing.T) {
	server := newSecureServer(t)
	for name, test := range map[string]func(*testing.T, *secureServer){
		"every method on every mix of TLS": testLoginMatrix,
		"channel binding":                  testChannelBinding,
		"upstream sslmode":                 testUpstreamSSLMode,
		"unchallenged logins":              testUnchallengedLogins,
		"nothing is lent":                  testNothingIsLent,
		"bulk data over TLS":               testBulkDataOverTLS,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func testLoginMatrix(t *testing.T, server *secureServer) {
	for _, upstream := range []string{"sslmode=disable", "sslmode=require", "host=" + server.socketDir} {
		p := startProxy(t, withOwnCertificate(t, server.upstream(upstream)))
		for _, client := range []string{"sslmode=disable", "sslmode=require"} {
			mustLogIn(t, p, client)
			mustLogIn(t, p, client, "user=cleartext", "password=sesame")
			mustLogIn(t, p, client, "user=normalised", "password=IX")
			mustLogIn(t, p, client, "user=prohibited", "password=%E2%85%A8%07")
			if !strings.HasPrefix(upstream, "host") {
				mustLogIn(t, p, client, "user=hashed", "password=sesame")
			}
			wantCode(t, p.try(t, client, "password=hunter2"), pgerrcode.InvalidPassword)
			wantCode(t, p.try(t, client, "dbname=missing"), pgerrcode.InvalidCatalogName)
			if output, err := psql(t, server.Server, p.url(client)); err != nil {
				t.Errorf("psql with %s to %s: %s", client, upstream, output)
			}
		}
		for _, secret := range []string{"hunter2", "sesame", p.upstream.Password} {
			if strings.Contains(p.log.String(), secret) {
				t.Errorf("the log holds password %q", secret)
			}
		}
	}
}

func testChannelBinding(t *testing.T, server *secureServer) {
	upstream := server.upstream("sslmode=require")
	own := startProxy(t, withOwnCertificate(t, upstream))
	if output, err := psql(t, server.Server, own.url("channel_binding=require")); err == nil || !strings.Contains(output, "channel binding required") {
		t.Errorf("with the proxy's own certificate: %s", output)
	}
	shared := startProxy(t, pgwire.Config{Upstream: upstream, CertFile: server.certFile, KeyFile: server.keyFile})
	if output, err := psql(t, server.Server, shared.url("channel_binding=require")); err != nil {
		t.Errorf("with the server's certificate: %s", output)
	}
	mustLogIn(t, startProxy(t, withOwnCertificate(t, server.upstream("channel_binding=disable"))))

	// An upstream URL that requires binding gets no password in any other way.
	config := withOwnCertificate(t, server.upstream("channel_binding=require"))
	config.AllowPlaintext = true
	bound := startProxy(t, config)
	mustLogIn(t, bound, "sslmode=require")
	mustLogIn(t, bound, "sslmode=disable")
	for _, user := range []string{"user=cleartext", "user=hashed", "user=trusted", "user=plain_only"} {
		wantCode(t, bound.try(t, user, "password=sesame", "sslmode=require"), pgerrcode.InvalidAuthorizationSpecification)
	}
	wantCode(t, startProxyOn(t, config, listenExposed()).try(t, "sslmode=disable"), pgerrcode.InvalidAuthorizationSpecification)
}

func testUpstreamSSLMode(t *testing.T, server *secureServer) {
	stranger, _ := pgtest.NewCertificate(t)
	for _, c := range []struct {
		options, user, code string
		encrypted           bool
	}{
		{options: "sslmode=verify-full&sslrootcert=" + server.certFile, user: "tls_only", encrypted: true},
		{options: "sslmode=verify-full&sslrootcert=" + stranger, user: "tls_only", code: pgerrcode.ConnectionFailure},
		{options: "sslmode=verify-ca&sslrootcert=" + stranger, user: "tls_only", code: pgerrcode.ConnectionFailure},
		{options: "sslmode=prefer", user: "tls_only", encrypted: true},
		{options: "sslmode=prefer", user: "plain_only"},
		{options: "sslmode=allow", user: "tls_only", encrypted: true},
		{options: "sslmode=require", user: "plain_only", code: pgerrcode.InvalidAuthorizationSpecification},
	} {
		p := startProxy(t, pgwire.Config{Upstream: server.upstream(c.options)})
		login := []string{"user=" + c.user, "password=sesame"}
		if c.code != "" {
			wantCode(t, p.try(t, login...), c.code)
		} else if value[bool](t, p.connect(t, login...), "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()") != c.encrypted {
			t.Errorf("%+v: wrong encryption", c)
		}
	}
	misnamed := server.upstream("sslmode=verify-full", "sslrootcert="+server.certFile)
	misnamed.TLSConfig.ServerName = "another.invalid"
	wantCode(t, startProxy(t, pgwire.Config{Upstream: misnamed}).try(t), pgerrcode.ConnectionFailure)

	withoutTLS := &pgtest.NewDatabase(t).Config
	withoutTLS.TLSConfig = &tls.Config{ServerName: "localhost"}
	wantCode(t, startProxy(t, pgwire.Config{Upstream: withoutTLS}).try(t), pgerrcode.ConnectionFailure)
}

func testUnchallengedLogins(t *testing.T, server *secureServer) {
	config := withOwnCertificate(t, server.upstream())
	mustLogIn(t, startProxy(t, config), "user=trusted")

	exposed := startProxyOn(t, config, listenExposed())
	mustLogIn(t, exposed)
	wantCode(t, exposed.try(t, "user=trusted", "sslmode=require"), pgerrcode.InvalidAuthorizationSpecification)
	wantCode(t, exposed.try(t, "sslmode=disable"), pgerrcode.InvalidAuthorizationSpecification)

	config.AllowPlaintext = true
	exposed = startProxyOn(t, config, listenExposed())
	mustLogIn(t, exposed, "sslmode=disable")
	// What a refused client sends with its start-up packet must not run.
	conn := dial(t, exposed.address)
	must(conn.Write(append(packet(protocol3, "user\x00trusted\x00database\x00postgres\x00\x00"), encodeLine("Q SELECT smuggled")...)))
	if got := newRawClient(t, conn).rest(); !strings.HasPrefix(got, "ErrorResponse FATAL 28000") || strings.Contains(server.Log(), "smuggled") {
		t.Errorf("got %s", got)
	}

	config.AllowUnchallenged = true
	mustLogIn(t, startProxyOn(t, config, listenExposed()), "user=trusted")

	// Over a Unix socket the rule may be peer, which only the proxy's own user may share in.
	overSocket := pgwire.Config{Upstream: server.upstream("host=" + server.socketDir)}
	if err := startProxy(t, overSocket).try(t, "user=trusted"); (err == nil) != (runtime.GOOS == "linux") {
		t.Errorf("as the proxy's user: %v", err)
	}
	unknown := startProxyOn(t, overSocket, anonymousListener{must(net.Listen("tcp", "127.0.0.1:0"))})
	wantCode(t, unknown.try(t, "user=trusted"), pgerrcode.InvalidAuthorizationSpecification)
	mustLogIn(t, unknown)

	// Over TCP the rule may be ident, if this host has a server that would name the proxy's user.
	mustLogIn(t, startProxyOn(t, pgwire.Config{Upstream: server.upstream()}, anonymousListener{must(net.Listen("tcp", "127.0.0.1:0"))}), "user=trusted")
	if runtime.GOOS == "linux" {
		identServer := must(net.Listen("tcp", "127.0.0.1:0"))
		defer identServer.Close()
		own := startProxy(t, pgwire.Config{Upstream: server.upstream()})
		unknown = startProxyOn(t, pgwire.Config{Upstream: server.upstream()}, anonymousListener{must(net.Listen("tcp", "127.0.0.1:0"))})
		own.SetIdentPort(identServer.Addr().(*net.TCPAddr).Port)
		unknown.SetIdentPort(identServer.Addr().(*net.TCPAddr).Port)
		mustLogIn(t, own, "user=trusted")
		wantCode(t, unknown.try(t, "user=trusted"), pgerrcode.InvalidAuthorizationSpecification)
		mustLogIn(t, unknown)
	}
}

// anonymousListener gives connections that are no plain sockets, and whose owner cannot be found.
type anonymousListener struct{ net.Listener }

type anonymousConn struct{ net.Conn }

func (l anonymousListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return anonymousConn{conn}, err
}

func (anonymousConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func testNothingIsLent(t *testing.T, server *secureServer) {
	upstream := server.upstream("sslmode=require", "sslcert="+server.certFile, "sslkey="+server.keyFile, "work_mem=7MB")
	service := upstream.Copy()
	service.User = "certified"
	_ = must(pgconn.ConnectConfig(bounded(t), service)).Close(bounded(t))

	p := startProxy(t, withOwnCertificate(t, upstream))
	wantCode(t, p.try(t, "user=certified"), pgerrcode.InvalidAuthorizationSpecification)
	wantCode(t, p.try(t, "password=", "sslmode=require"), pgerrcode.InvalidPassword)
	if value[string](t, p.connect(t), "SHOW work_mem") == "7MB" {
		t.Error("the client got the upstream URL's settings")
	}
}

func TestExposedListenerNeedsACertificate(t *testing.T) {
	server := must(pgwire.NewServer(pgwire.Config{Upstream: &pgtest.NewDatabase(t).Config}))
	if err := errors.Join(server.Serve(listenExposed()), server.Shutdown(bounded(t))); !errors.Is(err, pgwire.ErrNeedsTLS) {
		t.Errorf("got %v", err)
	}
}

func TestKerberosIsRefusedClearly(t *testing.T) {
	p := startProxy(t, pgwire.Config{Upstream: mockServer(t, func(conn net.Conn, _ uint32, _ string) {
		must(conn.Write([]byte(message('R', "\x00\x00\x00\x07"))))
	})})
	wantCode(t, p.try(t), pgerrcode.FeatureNotSupported)
}

func TestSilentHostIsLeftAfterConnectTimeout(t *testing.T) {
	upstream := mockServer(t, func(conn net.Conn, _ uint32, _ string) { read(conn, 1) })
	working := mockServer(t, func(conn net.Conn, _ uint32, _ string) {
		must(conn.Write([]byte(welcome)))
		read(conn, 1)
	})
	upstream.ConnectTimeout = 500 * time.Millisecond
	upstream.Fallbacks = []*pgconn.FallbackConfig{{Host: working.Host, Port: working.Port}}
	startProxy(t, pgwire.Config{Upstream: upstream}).connect(t)
}

func TestHostListIsFollowed(t *testing.T) {
	primary := pgtest.NewServer(t, postgres.Options{})
	standby := pgtest.NewStandby(t, primary)
	starting := mockServer(t, func(conn net.Conn, _ uint32, _ string) {
		must(conn.Write([]byte(fatal("57P03", "the database system is starting up"))))
	})
	hosts := fmt.Sprintf("127.0.0.1:%d,%s,%s", starting.Port, standby.Addr(), primary.Addr())
	list := strings.Replace(primary.URL("postgres"), primary.Addr(), hosts, 1)
	inRecovery := func(options string) bool {
		p := startProxy(t, pgwire.Config{Upstream: must(pgconn.ParseConfig(list + options))})
		return value[bool](t, p.connect(t), "SELECT pg_is_in_recovery()")
	}
	if !inRecovery("") || inRecovery("&target_session_attrs=read-write") {
		t.Error("wrong host")
	}
	if err := standby.Stop(bounded(t)); err != nil || inRecovery("") {
		t.Errorf("after the standby stopped: %v", err)
	}
}
