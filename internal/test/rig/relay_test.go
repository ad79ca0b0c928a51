package rig_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != code {
		t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

func TestDelayKeepsEveryByteAndIsNeverEarly(t *testing.T) {
	const each = 2 * time.Millisecond
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}
	}()
	relay, err := rig.Delay(t.Context(), echo.Addr().String(), each)
	check(t, err)
	defer relay.Close()
	conn, err := net.Dial("tcp", relay.Addr)
	check(t, err)
	defer conn.Close()

	trips := make([]time.Duration, 50)
	for i := range trips {
		start := time.Now()
		_, err := conn.Write([]byte{1})
		check(t, err)
		_, err = conn.Read([]byte{0})
		check(t, err)
		trips[i] = time.Since(start)
	}
	t.Logf("the median round trip takes %v", rig.Percentile(trips, 50))
	if least := slices.Min(trips); least < 2*each {
		t.Errorf("a round trip took %v", least)
	}

	sent := make([]byte, 32<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	start := time.Now()
	go func() {
		_, _ = conn.Write(sent)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	got, err := io.ReadAll(conn)
	check(t, err)
	t.Logf("32 MB there and back take %v", time.Since(start))
	if !bytes.Equal(got, sent) {
		t.Errorf("%d bytes came back, which are not the %d sent", len(got), len(sent))
	}
}

func TestOwnKeysHideTheBackendButCancel(t *testing.T) {
	server := pgtest.Shared(t)
	relay, err := rig.OwnKeys(t.Context(), server.Addr())
	check(t, err)
	defer relay.Close()
	conn, err := pgx.Connect(t.Context(), relay.URL(server.URL("postgres")))
	check(t, err)
	var pid uint32
	check(t, conn.QueryRow(t.Context(), "SELECT pg_backend_pid()").Scan(&pid))
	if pid == conn.PgConn().PID() {
		t.Error("the key has the backend's own process ID")
	}

	ended := make(chan error, 1)
	go func() { ended <- conn.PgConn().Exec(t.Context(), "SELECT pg_sleep(30)").Close() }()
	for ; len(ended) == 0; time.Sleep(10 * time.Millisecond) {
		check(t, conn.PgConn().CancelRequest(t.Context()))
	}
	wantCode(t, <-ended, pgerrcode.QueryCanceled)
}

func TestRefuseSettings(t *testing.T) {
	server := pgtest.Shared(t)
	for when, withWrongPassword := range map[rig.Moment]string{
		rig.BeforeAuthentication: pgerrcode.FeatureNotSupported,
		rig.AfterAuthentication:  pgerrcode.InvalidPassword,
	} {
		t.Run(string(when), func(t *testing.T) {
			relay, err := rig.RefuseSettings(t.Context(), server.Addr(), when)
			check(t, err)
			defer relay.Close()
			login, err := pgx.ParseConfig(relay.URL(server.URL("postgres")))
			check(t, err)
			pgtest.Exec(t, pgtest.Connect(t, login), "SELECT")

			login.RuntimeParams["some.setting"] = "on"
			_, err = pgx.ConnectConfig(t.Context(), login)
			wantCode(t, err, pgerrcode.FeatureNotSupported)
			login.Password = "wrong"
			_, err = pgx.ConnectConfig(t.Context(), login)
			wantCode(t, err, withWrongPassword)
		})
	}
}
