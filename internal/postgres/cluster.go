package postgres

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
)

// Files are named relative to the sandbox, where every program runs.
const (
	dataDir      = "data"
	passwordFile = "password"
)

func (s *Server) initdb(ctx context.Context) error {
	if err := s.sandbox.writeFile(passwordFile, []byte(s.password)); err != nil {
		return err
	}
	return s.sandbox.run(ctx, nil, s.Program("initdb"), "--pgdata", dataDir, "--username", superuser,
		"--pwfile", passwordFile, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync")
}

func (s *Server) copyFrom(ctx context.Context, primary *Server) error {
	return s.sandbox.run(ctx, []string{"PGPASSWORD=" + primary.password}, s.Program("pg_basebackup"),
		"--pgdata", dataDir, "--host", host, "--port", strconv.Itoa(primary.port), "--username", superuser,
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync", "--no-password")
}

func (s *Server) configure() error {
	settings := map[string]string{
		"listen_addresses":        host,
		"unix_socket_directories": "",
		"max_connections":         "200",
		"timezone":                "UTC",
		"fsync":                   "off",
		"full_page_writes":        "off",
	}
	files := map[string][]byte{"pg_hba.conf": s.hostRules()}
	if s.options.CertFile != "" {
		settings["ssl"] = "on"
		for name, source := range map[string]string{"server.crt": s.options.CertFile, "server.key": s.options.KeyFile} {
			content, err := os.ReadFile(source)
			if err != nil {
				return err
			}
			files[name] = content
		}
	}
	maps.Copy(settings, s.options.Settings)
	files["postgresql.conf"] = formatSettings(settings)

	for name, content := range files {
		if err := s.sandbox.writeFile(dataDir+"/"+name, content); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) hostRules() []byte {
	var rules []byte
	for _, line := range s.options.HBA {
		rules = fmt.Appendln(rules, line)
	}
	return fmt.Appendf(rules, "host all,replication all %s/32 scram-sha-256\n", host)
}

func formatSettings(settings map[string]string) []byte {
	escape := strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`)
	var text []byte
	for name, value := range settings {
		text = fmt.Appendf(text, "%s = '%s'\n", name, escape.Replace(value))
	}
	return text
}
