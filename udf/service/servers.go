package service

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"log/slog"
	"net"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// Servers are the hosts of the upstream's list. A function sees only the service connections
// of its own server, and after a failover sessions may be on several, so each has its own.
type Servers struct {
	upstream *pgconn.Config
	byAddr   map[string]*Server
}

// NewServers connects to nothing yet. Each server keeps up to maxIdle connections that no call needs.
func NewServers(upstream *pgconn.Config, maxIdle int, logger *slog.Logger) *Servers {
	// A host has an entry for each way that sslmode allows.
	configs := map[string]*pgconn.Config{}
	first := &pgconn.FallbackConfig{Host: upstream.Host, Port: upstream.Port, TLSConfig: upstream.TLSConfig}
	for _, entry := range append([]*pgconn.FallbackConfig{first}, upstream.Fallbacks...) {
		addr := hostPort(entry.Host, entry.Port)
		if config := configs[addr]; config != nil {
			config.Fallbacks = append(config.Fallbacks, entry)
			continue
		}
		config := upstream.Copy()
		config.Host, config.Port, config.TLSConfig = entry.Host, entry.Port, entry.TLSConfig
		config.Fallbacks, config.ValidateConnect = nil, nil
		configs[addr] = config
	}

	// A gate is this number plus about twice a pid, so the number is kept small enough not to overflow.
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	proxy := int64(binary.BigEndian.Uint64(random[:])>>5 | 1<<58)

	all := &Servers{upstream: upstream, byAddr: map[string]*Server{}}
	for addr, config := range configs {
		all.byAddr[addr] = newServer(config, proxy, maxIdle, logger.With("server", addr))
	}
	return all
}

func hostPort(host string, port uint16) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// At gives the server for an entry of the upstream's list.
func (all *Servers) At(host string, port uint16) *Server { return all.byAddr[hostPort(host, port)] }

// Current is the server that a new client would reach.
func (all *Servers) Current(ctx context.Context) (*Server, error) {
	if len(all.byAddr) == 1 && all.upstream.ValidateConnect == nil {
		return all.At(all.upstream.Host, all.upstream.Port), nil
	}
	conn, err := pgconn.ConnectConfig(ctx, all.upstream)
	if err != nil {
		return nil, err
	}
	defer disconnect(conn)
	reached := conn.ConnectionInfo()
	return all.At(reached.Host, reached.Port), nil
}

// Close ends every service connection.
func (all *Servers) Close() {
	for _, s := range all.byAddr {
		s.stop()
		s.running.Wait()
	}
}
