// Package postgres runs a private, disposable Postgres for the demo and the tests.
//
// A server listens on a free loopback port, admits only a random password, and keeps its
// files in a temporary directory. Its processes and files go when it is closed, or when
// the program that started it ends in any way. Nothing is synced to disk.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
)

const (
	host      = "127.0.0.1"
	superuser = "postgres"
)

// Options adjust a server. The zero value is ready to use.
type Options struct {
	// Settings are added to postgresql.conf.
	Settings map[string]string

	// HBA lines go ahead of the default ones, which ask everyone on loopback for SCRAM.
	HBA []string

	// CertFile and KeyFile are PEM files that turn TLS on.
	CertFile, KeyFile string

	// OnDownload is called when no Postgres is installed, before one is fetched.
	OnDownload func()
}

// A Server is one running cluster. Stop, Restart and Close must not run at once.
type Server struct {
	options  Options
	binaries *binaries
	sandbox  *sandbox
	password string
	port     int

	// postmaster is nil while the server is stopped.
	postmaster *process
}

// Start creates a cluster and returns once it accepts connections. The context bounds
// only the start.
func Start(ctx context.Context, options Options) (*Server, error) {
	return create(ctx, options, rand.Text(), (*Server).initdb)
}

// Standby starts a hot standby that streams from s, with the same options and password.
// It must be closed separately.
func (s *Server) Standby(ctx context.Context) (*Server, error) {
	return create(ctx, s.options, s.password, func(standby *Server, ctx context.Context) error {
		return standby.copyFrom(ctx, s)
	})
}

func create(ctx context.Context, options Options, password string, populate func(*Server, context.Context) error) (_ *Server, err error) {
	s := &Server{options: options, password: password}
	s.binaries, err = findBinaries(ctx, options.OnDownload)
	if err != nil {
		return nil, err
	}
	s.sandbox, err = newSandbox()
	if err != nil {
		return nil, errors.Join(err, s.binaries.release())
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if err := populate(s, ctx); err != nil {
		return nil, err
	}
	if err := s.configure(); err != nil {
		return nil, fmt.Errorf("configure Postgres: %w", err)
	}
	if err := s.launchOnFreePort(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Addr is the server's host:port. It survives a restart.
func (s *Server) Addr() string {
	return net.JoinHostPort(host, strconv.Itoa(s.port))
}

// URL is a libpq URL for the superuser, password included. It requires TLS if the server
// has it, and disables TLS otherwise.
func (s *Server) URL(database string) string {
	sslmode := "disable"
	if s.options.CertFile != "" {
		sslmode = "require"
	}
	address := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, s.password),
		Host:     s.Addr(),
		Path:     "/" + database,
		RawQuery: "sslmode=" + sslmode,
	}
	return address.String()
}

// Program is the path of a tool, such as psql or pgbench, from the server's installation.
func (s *Server) Program(name string) string {
	return s.binaries.program(name)
}

// Close stops the server at once and deletes its files.
func (s *Server) Close() error {
	err := s.sandbox.close()
	if s.postmaster != nil {
		<-s.postmaster.done
		s.postmaster = nil
	}
	return errors.Join(err, s.binaries.release())
}
