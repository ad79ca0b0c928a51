package pgwire

import (
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/prometheus/procfs"
)

const (
	identPort = 113
	// identCheckLifetime spares a burst of logins from listing the host's sockets for each.
	identCheckLifetime = time.Second
)

// checkUnchallenged judges a login that the server granted without asking for a password. The server
// then relied on the proxy's address (trust), or perhaps on its system user (peer or ident). The client
// is let in only if it has the same ones, and so could have logged in directly.
func (h *handshake) checkUnchallenged() error {
	if h.server.config.AllowUnchallenged {
		return nil
	}
	if !h.exposed {
		perhapsByUser := h.route.network == "unix" || h.server.ident.running()
		if !perhapsByUser || isOwnUser(h.client.socket.Conn) {
			return nil
		}
	}
	return &fatalError{
		code:    pgerrcode.InvalidAuthorizationSpecification,
		message: fmt.Sprintf("pgtags refuses the login of user %q because Postgres asked for no password", h.startup.user),
		hint: "Postgres sees pgtags as the client, so trust, peer and ident rules would admit anyone. " +
			"Require scram-sha-256 in pg_hba.conf, or start pgtags with --allow-unchallenged.",
	}
}

// isOwnUser reports whether the other end of a loopback TCP connection belongs to the
// proxy's own system user. Where the system does not say, it does not.
func isOwnUser(conn net.Conn) bool {
	client, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	proxy, _ := conn.LocalAddr().(*net.TCPAddr)
	if !isTCP {
		return false
	}
	for _, entry := range tcpSockets() {
		// A socket that its process has closed has no inode, and shows user 0.
		if entry.Inode != 0 && entry.LocalPort == uint64(client.Port) && entry.LocalAddr.Equal(client.IP) &&
			entry.RemPort == uint64(proxy.Port) && entry.RemAddr.Equal(proxy.IP) {
			return entry.UID == uint64(os.Geteuid())
		}
	}
	return false
}

// An identWatch knows whether this host runs an ident server. Without one, no ident rule can admit a login.
type identWatch struct {
	mu      sync.Mutex
	port    uint64
	checked time.Time
	found   bool
}

func (w *identWatch) running() bool {
	const listening = 10 // the kernel's number for that state
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.checked) > identCheckLifetime {
		w.checked, w.found = time.Now(), false
		for _, entry := range tcpSockets() {
			w.found = w.found || entry.St == listening && entry.LocalPort == w.port
		}
	}
	return w.found
}

// tcpSockets lists the host's sockets, or none where the system does not say.
func tcpSockets() procfs.NetTCP {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// A dual-stack client, such as Java, is in the second table even over IPv4.
	v4, _ := proc.NetTCP()  //nolint:staticcheck // Deprecated as slow, which these rare checks can bear.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // As above.
	return append(v4, v6...)
}
