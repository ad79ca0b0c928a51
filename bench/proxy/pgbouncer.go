package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/bench/internal/rig"
)

// Session pooling does what pgtags does, and is PgBouncer's least work.
const pgbouncerSettings = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = session
max_client_conn = %d
default_pool_size = %[6]d
server_idle_timeout = 5
`

func startPgBouncer(ctx context.Context, dir, upstream string) (*rig.Process, error) {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian keeps it off an ordinary user's PATH.
	}
	server, err := pgconn.ParseConfig(upstream)
	if err != nil {
		return nil, err
	}
	addr, err := rig.FreeAddr(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(addr)
	users, settings := filepath.Join(dir, "users.txt"), filepath.Join(dir, "pgbouncer.ini")
	if err := errors.Join(
		os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", server.User, server.Password), 0o600),
		os.WriteFile(settings, fmt.Appendf(nil, pgbouncerSettings, server.Host, server.Port, host, port, users, 2*idleConnections), 0o600),
	); err != nil {
		return nil, err
	}
	arguments := []string{"--quiet", settings}
	if os.Geteuid() == 0 {
		arguments = append([]string{"--user=nobody"}, arguments...)
	}
	return rig.Start(ctx, exec.CommandContext(ctx, program, arguments...), addr)
}
