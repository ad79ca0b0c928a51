//go:build compat

package compat

import (
	"context"
	"encoding/json"
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const servicePassword = "of-the-proxy"

type service struct {
	Command     []string
	Environment map[string]string
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

func composeServices(t *testing.T, password string) map[string]service {
	t.Helper()
	command := exec.CommandContext(t.Context(), installed(t, "compose/bin/docker-compose"),
		"--file", repository+"/compose.yaml", "--env-file=/dev/null", "--profile=gpu", "config", "--format=json")
	command.Env = []string{"HOME=" + t.TempDir(), "POSTGRES_PASSWORD=" + password, "SERVICE_PASSWORD=" + servicePassword}
	var project struct{ Services map[string]service }
	stack.Check(t, json.Unmarshal([]byte(output(t, command)), &project))
	return project.Services
}

func TestComposeIsPrivateByDefault(t *testing.T) {
	services := composeServices(t, "")
	if len(services) != 4 {
		t.Errorf("got services %v, want Postgres, the admin and two proxies", services)
	}
	for name, s := range services {
		for _, port := range s.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
		for variable, value := range s.Environment {
			if strings.Contains(variable, "PASSWORD") && value != "" && value != servicePassword {
				t.Errorf("%s has a default %s", name, variable)
			}
		}
	}
}

// This needs no Docker engine: it runs the image's commands as the image's user, with the
// environment of the Dockerfile and compose.yaml. Only the addresses differ.
func TestComposeProxyServes(t *testing.T) {
	server := pgtest.Shared(t)
	pgtest.Exec(t, pgtest.Connect(t, pgtest.Config(t, server, "postgres")), "CREATE DATABASE places")
	direct := pgtest.Config(t, server, "places")
	binary, err := rig.Build(t.Context(), pgtest.OpenTempDir(t))
	stack.Check(t, err)

	addr := freeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	relocate := strings.NewReplacer(":6543", ":"+port, "0.0.0.0:8080", freeAddr(t), "@postgres:5432", "@"+server.Addr())
	services := composeServices(t, direct.Password)
	user, err := strconv.ParseUint(dockerfile(t, `USER ([1-9]\d*):\d+`)[0], 10, 32)
	stack.Check(t, err)
	inService := func(service string, arguments ...string) *exec.Cmd {
		command := unprivileged(exec.CommandContext(context.WithoutCancel(t.Context()), binary, arguments...), uint32(user))
		command.Dir = "/"
		for _, variable := range dockerfile(t, `ENV (.*)`) {
			command.Env = append(command.Env, relocate.Replace(variable))
		}
		for name, value := range services[service].Environment {
			command.Env = append(command.Env, name+"="+relocate.Replace(value))
		}
		return command
	}
	inImage := func(arguments ...string) *exec.Cmd { return inService("pgtags", arguments...) }
	if strings.Contains(strings.Join(inImage().Env, " "), direct.Password) {
		t.Error("the proxy has the superuser's password")
	}
	output(t, inService("admin", services["admin"].Command...))
	healthCheck := dockerfile(t, `HEALTHCHECK .* CMD \["pgtags", "(\w+)"\]`)

	// To Docker, 1 is unhealthy and 2 is reserved.
	if early := inImage(healthCheck...); early.Run() == nil || early.ProcessState.ExitCode() != 1 {
		t.Errorf("with no proxy, the health check gave %v", early.ProcessState)
	}
	proxy, err := rig.Start(t.Context(), inImage(dockerfile(t, `CMD \["(\w+)"\]`)...), addr)
	stack.Check(t, err)
	t.Cleanup(func() { stack.Check(t, proxy.Stop()) })
	eventually(t, func() error { return inImage(healthCheck...).Run() })

	load := inService("admin", "import", "--table", "places", "-")
	load.Stdin = strings.NewReader(demo.PlacesCSV)
	output(t, load)
	login, err := pgx.ParseConfig(proxy.URL(direct.ConnString()))
	stack.Check(t, err)
	if tag := value[string](t, pgtest.Connect(t, login), "SELECT best_tag(name, hours, lat, lon) FROM places WHERE name LIKE 'Bäckerei%'"); tag != "Bakery" {
		t.Errorf("got %q, want Bakery", tag)
	}
}

// dockerfile gives the pattern's group in each line that matches, of which there must be some.
func dockerfile(t *testing.T, pattern string) (values []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?m)^"+pattern+"$").FindAllStringSubmatch(readFile(t, repository+"/Dockerfile"), -1) {
		values = append(values, match[1])
	}
	if values == nil {
		t.Fatalf("the Dockerfile has no line %s", pattern)
	}
	return values
}
