package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const pgbouncerSettings = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
%s
`

// PgBouncer runs it in front of a server, for the URL's user, with its files in dir.
// Settings are further lines of pgbouncer.ini.
func PgBouncer(ctx context.Context, dir, upstream string, settings ...string) (*Process, error) {
	return PgBouncerFor(ctx, dir, []string{upstream}, settings...)
}

// PgBouncerFor is like PgBouncer, for the users of several URLs that lead to one server.
func PgBouncerFor(ctx context.Context, dir string, upstreams []string, settings ...string) (*Process, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian keeps it off an ordinary user's PATH.
	}
	var (
		server    *pgconn.Config
		passwords []byte
	)
	for _, upstream := range upstreams {
		if server, err = pgconn.ParseConfig(upstream); err != nil {
			return nil, err
		}
		passwords = fmt.Appendf(passwords, "%q %q\n", server.User, server.Password)
	}
	addr, err := FreeAddr(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addr)
	users, ini := filepath.Join(dir, "users.txt"), filepath.Join(dir, "pgbouncer.ini")
	if err := errors.Join(
		os.WriteFile(users, passwords, 0o600),
		os.WriteFile(ini, fmt.Appendf(nil, pgbouncerSettings, server.Host, server.Port, host, port, users, strings.Join(settings, "\n")), 0o600),
	); err != nil {
		return nil, err
	}
	arguments := []string{"--quiet", ini}
	if os.Geteuid() == 0 {
		arguments = append([]string{"--user=nobody"}, arguments...)
	}
	return Start(ctx, exec.CommandContext(ctx, program, arguments...), addr)
}
