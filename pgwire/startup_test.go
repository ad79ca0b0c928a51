package pgwire_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/pgwire"
)

const (
	sslRequest = 80877103
	gssRequest = 80877104
	protocol3  = 3 << 16
)

func packet(code uint32, body string) []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), code), body...)
}

func message(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+len(body)))) + body
}

func fatal(code, text string) string { return message('E', "SFATAL\x00C"+code+"\x00M"+text+"\x00\x00") }

var welcome = message('R', "\x00\x00\x00\x00") + message('K', "12345678") + message('Z', "I")

func (p *proxy) startupPacket(version uint32, extra string) []byte {
	return packet(version, "user\x00"+p.upstream.User+"\x00database\x00"+p.upstream.Database+"\x00"+extra+"\x00")
}

func dial(t testing.TB, address string) net.Conn {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

func read(conn io.Reader, size int) string {
	buffer := make([]byte, size)
	n, _ := io.ReadFull(conn, buffer)
	return string(buffer[:n])
}

// mockServer stands in for the servers that cannot be installed everywhere. It gives
// each connection's start-up packet to serve.
func mockServer(t testing.TB, serve func(conn net.Conn, code uint32, body string)) *pgconn.Config {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				if header := []byte(read(conn, 8)); len(header) == 8 {
					serve(conn, binary.BigEndian.Uint32(header[4:]), read(conn, int(binary.BigEndian.Uint32(header))-8))
				}
			}()
		}
	}()
	return must(pgconn.ParseConfig(fmt.Sprintf("postgres://someone:secret@%s/db?sslmode=disable", listener.Addr())))
}

func TestEncryptionRequestsAreDeclinedInTurn(t *testing.T) {
	p := startProxy(t, pgwire.Config{})
	conn := dial(t, p.address)
	for _, code := range []uint32{gssRequest, sslRequest} {
		must(conn.Write(packet(code, "")))
		if answer := read(conn, 1); answer != "N" {
			t.Fatalf("answer %q", answer)
		}
	}
	must(conn.Write(p.startupPacket(protocol3, "")))
	newRawClient(t, conn).play("until AuthenticationSASL")
}

func TestNewerProtocolsAreNegotiatedAsByPostgres(t *testing.T) {
	p := startProxy(t, pgwire.Config{})
	for _, minor := range []uint32{0, 2, 9999} {
		for _, extra := range []string{"", "_pq_.test_protocol_negotiation\x00\x00_pq_.other\x00on\x00"} {
			var openings []string
			for _, address := range []string{pgtest.Shared(t).Addr(), p.address} {
				conn := dial(t, address)
				must(conn.Write(p.startupPacket(protocol3+minor, extra)))
				header := read(conn, 5)
				openings = append(openings, header+read(conn, int(header[4])-4))
			}
			if openings[0] != openings[1] {
				t.Errorf("3.%d with %q: Postgres says %q, the proxy %q", minor, extra, openings[0], openings[1])
			}
		}
	}
	if err := p.try(t, "max_protocol_version=3.2"); err != nil {
		t.Error(err)
	}
}

func TestOldPoolerIsAskedForNoMoreThanItKnows(t *testing.T) {
	var refusals atomic.Int64
	upstream := mockServer(t, func(conn net.Conn, version uint32, body string) {
		reply := welcome
		if version != protocol3 {
			reply = fatal("08P01", "bad packet header")
		} else if strings.Contains(body, "pgtags.proxy") {
			reply = fatal("08P01", "unsupported startup parameter: pgtags.proxy")
		}
		if reply != welcome {
			refusals.Add(1)
		}
		must(conn.Write([]byte(reply)))
		_, _ = io.Copy(io.Discard, conn)
	})
	p := startProxy(t, pgwire.Config{Upstream: upstream, Settings: always(map[string]string{"pgtags.proxy": "1"})})
	for range 3 {
		p.connect(t)
	}
	if refusals.Load() != 1 {
		t.Errorf("the pooler refused %d times", refusals.Load())
	}
	p.connect(t, "max_protocol_version=3.2")

	upstream.RuntimeParams["pgtags.proxy"] = "1"
}

func TestSettingsSurviveDiscardAndKeepTheClientsOptions(t *testing.T) {
	p := startProxy(t, pgwire.Config{Settings: always(map[string]string{"pgtags.proxy": `a b\c`})})
	conn := p.connect(t, "options=-c%20work_mem%3D7MB%20-c%20pgtags.proxy%3Dmine", "pgtags.proxy=mine")
	pgtest.Exec(t, conn, "DISCARD ALL")
	if got := value[string](t, conn, "SELECT current_setting('pgtags.proxy') || current_setting('work_mem')"); got != `a b\c7MB` {
		t.Errorf("got %q", got)
	}
}

func TestBadOpeningsGetAClearError(t *testing.T) {
	p := startProxy(t, pgwire.Config{MaxLoginBytes: 500})
	login := string(p.startupPacket(protocol3, ""))
	for opening, want := range map[string]string{
		"POST":                                            "invalid length of start-up packet",
		"\xff\xff\xff\xff":                                "invalid length of start-up packet",
		"\x00\x00\x00\x04":                                "invalid length of start-up packet",
		"\x00\x00\x01\xf5":                                "limit of 500",
		string(packet(2<<16, "")):                         "unsupported frontend protocol",
		string(packet(protocol3, "user\x00a")):            "invalid start-up packet layout",
		string(packet(protocol3, "\x00")):                 "no PostgreSQL user name",
		login + message('Q', "SELECT 1\x00"):              "expected a password response",
		login + "p\x00\x01\x00\x00":                       "over the limit of 500",
		strings.Repeat(string(packet(gssRequest, "")), 2): "requested twice",
	} {
		conn := dial(t, p.address)
		must(conn.Write([]byte(opening)))
		if got := read(conn, 1000); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", opening, got, want)
		}
	}
}

func TestStalledHandshakesGiveUpTheirPlace(t *testing.T) {
	database := pgtest.NewDatabase(t)
	p := startProxy(t, pgwire.Config{Upstream: &database.Config, MaxConnections: 1, HandshakeTimeout: time.Second})
	silent, midLogin := dial(t, p.address), dial(t, p.address)
	must(midLogin.Write(p.startupPacket(protocol3, "")))
	if got := newRawClient(t, midLogin).rest(); !strings.Contains(got, "did not complete the login within 1s") {
		t.Errorf("got %s", got)
	}
	must(io.ReadAll(silent))
	eventually(t, "a login", func() bool { return p.try(t) == nil })
}

func TestUnreachableUpstreamIsAnErrorThatHidesItsAddress(t *testing.T) {
	p := startProxy(t, pgwire.Config{Upstream: mockServer(t, func(net.Conn, uint32, string) {})})
	err := p.try(t)
	wantCode(t, err, pgerrcode.ConnectionFailure)
	if strings.Contains(err.Error(), fmt.Sprint(":", p.upstream.Port)) {
		t.Errorf("the client learns the address: %v", err)
	}
}

func always(settings map[string]string) func(context.Context, string, uint16) map[string]string {
	return func(context.Context, string, uint16) map[string]string { return settings }
}
