//go:build compat

package compat

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/rig"
)

type object = map[string]any

// superset is a running Superset with its stock settings, and its administrator's session.
type superset struct {
	url, password string
	client        http.Client
	header        http.Header
}

func startSuperset(t *testing.T) *superset {
	t.Helper()
	home, addr := t.TempDir(), freeAddr(t)
	stack.Check(t, os.WriteFile(filepath.Join(home, "superset.db"), []byte(readFile(t, installed(t, "superset/superset.db"))), 0o600))
	env := append(os.Environ(), "FLASK_APP=superset", "SUPERSET_HOME="+home, "SUPERSET_SECRET_KEY="+rand.Text()+rand.Text())
	command := func(program string, arguments ...string) *exec.Cmd {
		command := exec.CommandContext(context.WithoutCancel(t.Context()), installed(t, "superset/bin/"+program), arguments...)
		command.Env = env
		return command
	}

	jar, err := cookiejar.New(nil)
	stack.Check(t, err)
	s := &superset{url: "http://" + addr, password: rand.Text(), client: http.Client{Jar: jar}, header: http.Header{"Content-Type": {"application/json"}}}
	output(t, command("superset", "fab", "create-admin", "--username=admin", "--password="+s.password,
		"--firstname=Test", "--lastname=Admin", "--email=admin@example.com"))
	server, err := rig.Start(t.Context(), command("gunicorn", "--bind", addr, "--threads=4", "--timeout=600", "--log-level=warning", "superset.app:create_app()"), addr)
	stack.Check(t, err)
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		stack.Check(t, server.Stop())
	})

	var login struct {
		Token string `json:"access_token"`
	}
	s.call(t, http.MethodPost, "security/login", object{"username": "admin", "password": s.password, "provider": "db"}, &login)
	s.header.Set("Authorization", "Bearer "+login.Token)
	var csrf struct{ Result string }
	s.call(t, http.MethodGet, "security/csrf_token/", nil, &csrf)
	s.header.Set("X-CSRFToken", csrf.Result)
	return s
}

func (s *superset) call(t *testing.T, method, path string, body object, reply any) {
	t.Helper()
	var content io.Reader
	if body != nil {
		content = strings.NewReader(encode(t, body))
	}
	request, err := http.NewRequestWithContext(t.Context(), method, s.url+"/api/v1/"+path, content)
	stack.Check(t, err)
	request.Header = s.header.Clone()
	response, err := s.client.Do(request)
	stack.Check(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	stack.Check(t, err)
	if response.StatusCode >= http.StatusMultipleChoices || json.Unmarshal(text, reply) != nil {
		t.Fatalf("%s %s: %s\n%.2000s", method, path, response.Status, text)
	}
}

func (s *superset) create(t *testing.T, kind string, body object) (id int) {
	t.Helper()
	var reply struct{ ID int }
	s.call(t, http.MethodPost, kind+"/", body, &reply)
	return reply.ID
}

func encode(t *testing.T, body object) string {
	t.Helper()
	text, err := json.Marshal(body)
	stack.Check(t, err)
	return string(text)
}
