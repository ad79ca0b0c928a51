package registry_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	plantedTag   = "PlantedTag"
	plantedGroup = "PlantedGroup"
	plantedQuery = "PlantedQuery"
)

func plantedModel(t *testing.T, command string) []byte {
	t.Helper()
	tree, err := tagtree.New(map[string][]string{plantedTag: {plantedGroup}})
	if err != nil {
		t.Fatal(err)
	}
	m, err := train.Train(t.Context(), func(yield func(model.Example, error) bool) {
		for i := 0; i < 20 && yield(model.Example{Place: vectorize.Place{Name: fmt.Sprint("Place ", i)}, Tags: []string{plantedTag}}, nil); {
			i++
		}
	}, train.Options{Epochs: 1, Command: command, Tree: tree})
	if err != nil {
		t.Fatal(err)
	}
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// readable gives the rows of every relation in schema pgtags that a role may read.
func (s *shelf) readable(conn *pgx.Conn) string {
	s.t.Helper()
	var text string
	s.check(conn.QueryRow(s.t.Context(), `
		SELECT string_agg(query_to_xml('TABLE ' || oid::regclass, true, false, '')::text, '') FROM pg_class
		WHERE relnamespace = 'pgtags'::regnamespace AND relkind IN ('r', 'v') AND has_table_privilege(oid, 'SELECT')`).Scan(&text))
	return text
}

func TestEachRoleReadsOnlyItsShareOfAModel(t *testing.T) {
	s := newShelf(t)
	s.check(registry.Push(t.Context(), s, "own", plantedModel(t, plantedQuery)))
	s.check(registry.Activate(t.Context(), s, "own"))
	login := s.newLogin("guest")
	guest := pgtest.Connect(t, login)
	for _, step := range []struct {
		change      string
		tags, query bool
	}{
		{"SELECT", true, false},
		{"REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC", false, false},
		{"GRANT EXECUTE ON FUNCTION best_tag TO " + login.User, true, false},
		{"GRANT INSERT ON pgtags.models TO " + login.User, true, true},
	} {
		pgtest.Exec(t, s.Conn, step.change)
		read := s.readable(guest)
		for planted, want := range map[string]bool{plantedTag: step.tags, plantedGroup: step.tags, "<examples>20<": step.tags, plantedQuery: step.query} {
			if got := strings.Contains(read, planted); got != want {
				t.Errorf("after %s, the role reads %s: %t, want %t", step.change, planted, got, want)
			}
		}
		entries, err := registry.List(t.Context(), guest)
		if err != nil || len(entries) != 4 || !entries[3].Active {
			t.Errorf("after %s, List = %+v, %v", step.change, entries, err)
		}
	}
}

func TestBarredRoleGetsNoTagFromAnError(t *testing.T) {
	s := newShelf(t)
	s.check(registry.Push(t.Context(), s, "own", plantedModel(t, plantedQuery)))
	pgtest.Exec(t, s.Conn, "REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC")
	guest := pgtest.Connect(t, s.newLogin("guest"))
	for _, query := range []string{
		"SELECT FROM pgtags.tags WHERE model = 'own' AND tag::integer = 1",
		"SELECT FROM pgtags.tag_groups WHERE model = 'own' AND tag_group::integer = 1",
		"SELECT FROM pgtags.models WHERE name = 'own' AND (info ->> 'command')::integer = 1",
	} {
		s.check(s.try(guest, query))
	}
}

func TestFileHasItsQueryOnlyForARoleThatMayTrain(t *testing.T) {
	s := newShelf(t)
	guest := pgtest.Connect(t, s.newLogin("guest"))
	want := plantedModel(t, "")
	for i, command := range []string{
		"", plantedQuery, `\`, `"`, `\"\\","command":"é\303` + "\n\x7f模型" + plantedQuery, strings.Repeat(`'x\', `, 50_000) + plantedQuery,
	} {
		name, file := fmt.Sprint("m", i), plantedModel(t, command)
		s.check(registry.Push(t.Context(), s, name, file))
		if got, err := registry.Pull(t.Context(), s, name); err != nil || !bytes.Equal(got, file) {
			t.Errorf("%.40q: the owner gets another file (%v)", command, err)
		}
		if got, err := registry.Pull(t.Context(), guest, name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%.40q: a role that may only predict does not get the file without its command (%v)", command, err)
		}
	}

	// Any role can have its session's plans sent to it.
	var plans strings.Builder
	curious := guest.Config()
	curious.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { plans.WriteString(notice.Detail) }
	conn := pgtest.Connect(t, curious)
	pgtest.Exec(t, conn, "SET debug_print_plan = on; SET client_min_messages = log; SET plan_cache_mode = force_custom_plan")
	_, err := registry.Pull(t.Context(), conn, "m1")
	s.check(err)
	if plans.Len() == 0 || shows(plans.String(), plantedQuery) {
		t.Errorf("%d bytes of plans, want some, without the query", plans.Len())
	}
}

// shows looks for a value as text, in hexadecimal, in base 64, and as the decimal bytes of a printed plan.
func shows(log, value string) bool {
	forms := []string{value, hex.EncodeToString([]byte(value)), strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]")}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(value[skip:skip+6])))
	}
	log = strings.Join(strings.Fields(log), " ")
	return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(log, form) })
}

func TestPushLeavesNothingOfTheModelInTheServersLog(t *testing.T) {
	t.Parallel()
	server := pgtest.NewServer(t, postgres.Options{Settings: map[string]string{"logging_collector": "on"}})
	config := pgtest.NewDatabaseOn(t, server)
	s := &shelf{t: t, config: config, admin: pgtest.Connect(t, config)}
	s.check(schema.Up(t.Context(), config))
	curator := s.newLogin("curator")
	pgtest.Exec(t, s.admin, fmt.Sprintf("REVOKE TEMPORARY ON DATABASE %s FROM PUBLIC", config.Database))
	for _, setting := range []string{
		"log_statement = 'all'", "log_min_duration_statement = 0", "log_min_messages = debug5", "log_min_error_statement = debug5",
		"log_error_verbosity = 'verbose'", "log_parameter_max_length = -1", "log_parameter_max_length_on_error = -1",
		"debug_print_parse = on", "debug_print_rewritten = on", "debug_print_plan = on", "plan_cache_mode = force_custom_plan",
		"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_nested_statements = on",
		"auto_explain.log_verbose = on", "auto_explain.log_analyze = on", "auto_explain.log_triggers = on",
	} {
		pgtest.Exec(t, s.admin, "ALTER ROLE "+curator.User+" SET "+setting)
	}
	conn, err := registry.Connect(t.Context(), curator)
	s.check(err)
	defer conn.Close(t.Context())

	file := plantedModel(t, plantedQuery)
	s.refused(registry.Push(t.Context(), conn, "own", file), "permission denied")
	pgtest.Exec(t, s.admin, "GRANT INSERT ON pgtags.models TO "+curator.User)
	s.check(registry.Push(t.Context(), conn, "own", file))
	s.check(registry.Push(t.Context(), conn, "own", file))
	s.refused(registry.Push(t.Context(), conn, registry.Starter, file), "already exists")
	pgtest.Exec(t, s.admin, "GRANT UPDATE ON pgtags.models TO "+curator.User)
	s.check(registry.Activate(t.Context(), conn, "own"))
	pgtest.Exec(t, s.admin, "REVOKE INSERT ON pgtags.models FROM "+curator.User)
	_, err = registry.Pull(t.Context(), conn, "own")
	s.check(err)

	const last = "SELECT 'the last statement'"
	pgtest.Exec(t, conn, last)
	var log []byte
	for deadline := time.Now().Add(time.Minute); !bytes.Contains(log, []byte(last)); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the log does not have the last statement")
		}
		s.check(s.admin.QueryRow(t.Context(), `
			SELECT string_agg(pg_read_binary_file('log/' || name), '' ORDER BY name) FROM pg_ls_logdir()`).Scan(&log))
	}
	for _, planted := range []string{plantedTag, plantedGroup, plantedQuery} {
		if shows(string(log), planted) {
			t.Errorf("the log has %s", planted)
		}
	}
}

func TestPushIsNotLostWhereTriggersAreOff(t *testing.T) {
	s := newShelf(t)
	pgtest.Exec(t, s.admin, "SET session_replication_role = replica")
	s.refused(registry.Push(t.Context(), s.admin, "own", plantedModel(t, "")), "session_replication_role")
}
