package pgwire

import (
	"fmt"
	"net"
	"os"

	"github.com/jackc/pgerrcode"
	"github.com/prometheus/procfs"
)

// checkUnchallenged judges a login that the server granted without asking for
// anything. It then went by the proxy's address (trust) or, over a Unix socket, perhaps
// by the proxy's system user (peer). The client is let in only if it shares them, and
// so could have logged in directly.
func (h *handshake) checkUnchallenged() error {
	switch {
	case h.server.config.AllowUnchallenged:
		return nil
	case !h.exposed && (h.route.network != "unix" || isOwnUser(h.client.socket.Conn)):
		return nil
	}
	return &fatalError{
		code:    pgerrcode.InvalidAuthorizationSpecification,
		message: fmt.Sprintf("pgtags refuses the login of user %q because Postgres asked for no password", h.startup.user),
		hint: "Postgres sees pgtags as the client, so trust and peer rules would admit anyone. " +
			"Require scram-sha-256 in pg_hba.conf, or start pgtags with --allow-unchallenged.",
	}
}

// isOwnUser reports whether the other end of a loopback TCP connection belongs to the
// proxy's own system user. Where the system does not say, it does not.
func isOwnUser(conn net.Conn) bool {
	client, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	proxy, _ := conn.LocalAddr().(*net.TCPAddr)
	proc, err := procfs.NewDefaultFS()
	if !isTCP || err != nil {
		return false
	}
	// A dual-stack client, such as Java, is in the second table even over IPv4.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // Deprecated as slow, which this rare check can bear.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // As above.
	for _, entry := range append(v4, v6...) {
		// A socket that its process has closed has no inode, and shows user 0.
		if entry.Inode != 0 && entry.LocalPort == uint64(client.Port) && entry.LocalAddr.Equal(client.IP) &&
			entry.RemPort == uint64(proxy.Port) && entry.RemAddr.Equal(proxy.IP) {
			return entry.UID == uint64(os.Geteuid())
		}
	}
	return false
}
