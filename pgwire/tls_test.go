package pgwire_test

import (
	"bytes"
	"crypto/tls"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

func psql(t *testing.T, server *postgres.Server, url string) (string, error) {
	command := exec.CommandContext(bounded(t), server.Program("psql"), "-Xw", "-c", "SELECT 1", url)
	command.Env = append(os.Environ(), "LC_ALL=C")
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestDirectTLSNeedsALPN(t *testing.T) {
	p := startProxy(t, withOwnCertificate(t, nil))
	mustLogIn(t, p, "sslmode=require", "sslnegotiation=direct")

	conn := tls.Client(dial(t, p.address), &tls.Config{InsecureSkipVerify: true})
	if got := read(conn, 1000); !strings.Contains(got, "needs the ALPN protocol") {
		t.Errorf("without ALPN: %q", got)
	}
	if tls.Client(dial(t, p.address), &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}).Handshake() == nil {
		t.Error("another protocol's client was accepted")
	}
}

func TestDirectTLSUpstream(t *testing.T) {
	// Not every Postgres has direct TLS, so another proxy is the server.
	behind := startProxy(t, withOwnCertificate(t, nil))
	mustLogIn(t, startProxy(t, pgwire.Config{Upstream: &behind.config("sslmode=require", "sslnegotiation=direct").Config}))
}

func TestPlaintextDoesNotSurviveIntoTLS(t *testing.T) {
	p := startProxy(t, withOwnCertificate(t, nil))
	conn := dial(t, p.address)
	must(conn.Write(append(packet(sslRequest, ""), p.startupPacket(protocol3, "")...)))
	if read(conn, 1) == "S" && tls.Client(conn, &tls.Config{InsecureSkipVerify: true}).Handshake() == nil {
		t.Error("the handshake succeeded")
	}
	eventually(t, "a log entry", func() bool { return strings.Contains(p.log.String(), "TLS handshake failed") })
}

func TestCertificateIsReloaded(t *testing.T) {
	config := withOwnCertificate(t, nil)
	p := startProxy(t, config)
	first := t.TempDir() + "/first.pem"
	replace := func(to, from string) {
		if err := os.WriteFile(to, must(os.ReadFile(from)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	replace(first, config.CertFile)
	open := p.connect(t, "sslmode=verify-full", "sslrootcert="+first)

	second, secondKey := pgtest.NewCertificate(t)
	replace(config.CertFile, second)
	mustLogIn(t, p, "sslmode=verify-full", "sslrootcert="+first) // The key does not match yet.
	replace(config.KeyFile, secondKey)
	mustLogIn(t, p, "sslmode=verify-full", "sslrootcert="+second)
	if value[int](t, open, "SELECT 1") != 1 || strings.Count(p.log.String(), "keeping the previous") != 1 {
		t.Error("the half-written pair should be logged once")
	}
}

func testBulkDataOverTLS(t *testing.T, server *secureServer) {
	config := hooks{rewrite: commentOn, rows: editValues(bytes.Clone)}.config()
	config.Upstream = server.upstream("sslmode=require")
	config.CertFile, config.KeyFile = pgtest.NewCertificate(t)
	p := startProxy(t, config)
	conn := p.connect(t, "sslmode=require")
	echoLargeValues(t, conn)
	result := sleepIn(t, conn, p.connect(t), "SELECT pg_sleep(60)")
	cancelQuery(t, conn)
	wantCode(t, <-result, pgerrcode.QueryCanceled)
}
