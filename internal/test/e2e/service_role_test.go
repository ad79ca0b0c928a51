//go:build unix

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/demo"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

const ownerAdvice = "--service-role"

// loginAs is the same way in, for another role.
func loginAs(t *testing.T, url, role, password string) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(url + "&user=" + role + "&password=" + password)
	check(t, err)
	return config
}

func expectFailure(t *testing.T, login *pgx.ConnConfig, want string, arguments ...string) {
	t.Helper()
	said, err := pgtags(t, append(arguments, "--upstream", login.ConnString())...).CombinedOutput()
	if err == nil || !strings.Contains(string(said), want) {
		t.Errorf("pgtags %s: %v: %s, want a failure with %q", arguments, err, said, want)
	}
}

func TestServiceRoleAnswersCallsAndReadsNoRows(t *testing.T) {
	t.Parallel()
	const password = "pässword-of-the-service"
	cluster := pgtest.NewServer(t, postgres.Options{Settings: map[string]string{"logging_collector": "on", "log_statement": "all"}})
	superuser := pgtest.NewDatabaseOn(t, cluster)
	admin, url := pgtest.Connect(t, superuser), superuser.ConnString()
	check(t, demo.Load(t.Context(), admin))
	pgtest.Exec(t, admin, strings.ReplaceAll(`CREATE ROLE owner LOGIN CREATEROLE PASSWORD 'pw';
		REVOKE ALL ON DATABASE $db FROM PUBLIC; ALTER DATABASE $db OWNER TO owner; ALTER TABLE places OWNER TO owner`, "$db", superuser.Database))
	owner, service := loginAs(t, url, "owner", "pw"), loginAs(t, url, "Service", password)
	for range 2 {
		output(t, pgtags(t, "migrate", "up", "--service-role", "Service", "--service-password", password, "--upstream", owner.ConnString()))
	}
	output(t, pgtags(t, "backfill", "places", "--upstream", owner.ConnString()))

	proxy := serve(t, service)
	if strings.Contains(proxy.log.String(), ownerAdvice) {
		t.Error("the log advises a service role, though it has one")
	}
	client := connect(t, strings.Replace(proxy.url, "&user=Service&password="+password, "&user=owner&password=pw", 1))
	pgtest.Exec(t, client, `CALL pgtags.train('net', 'TABLE places', epochs => 1); CALL pgtags.train('near', 'TABLE places', architecture => 'brknna')`)
	var answered, logged bool
	check(t, client.QueryRow(t.Context(), "SELECT count(best_tag(name, hours, lat, lon, model => 'near')) > 0 FROM places").Scan(&answered))
	check(t, admin.QueryRow(t.Context(), "SELECT strpos(pg_read_file(pg_current_logfile()), 'of-the-' || 'service') > 0").Scan(&logged))
	if !answered || logged {
		t.Errorf("calls are answered: %t; the password is in the server's log: %t", answered, logged)
	}

	var extra, records string
	pgtest.Exec(t, admin, "CREATE ROLE anybody")
	check(t, admin.QueryRow(t.Context(), `
		SELECT string_agg(relname || ' ' || privilege, ', ') FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) AS privilege
		WHERE has_table_privilege('Service', oid, privilege) AND NOT has_table_privilege('anybody', oid, privilege)`).Scan(&extra))
	check(t, pgtest.Connect(t, service).QueryRow(t.Context(), "SELECT count(*)::text FROM pgtags.backfill_tags").Scan(&records))
	if extra != "secret SELECT" || records != "0" {
		t.Errorf("beyond any role, the service role has %s, and it reads %s of backfill's records", extra, records)
	}

	serve(t, service, "--model", "net")
	expectFailure(t, service, `GRANT INSERT ON pgtags.models TO "Service"`, "serve", "--model", "near")
	pgtest.Exec(t, admin, "REVOKE EXECUTE ON FUNCTION complete_tags, tag_scores, best_tag FROM PUBLIC")
	expectFailure(t, service, `GRANT EXECUTE ON FUNCTION complete_tags TO "Service"`, "serve", "--model", "net")
	output(t, pgtags(t, "models", "pull", "near", filepath.Join(t.TempDir(), "near.pgtags"), "--upstream", owner.ConnString()))

	if advice := strings.Count(serve(t, owner).log.String(), ownerAdvice); advice != 1 {
		t.Errorf("as the owner, the log advises a service role %d times", advice)
	}
}

func TestServiceRoleThatIsNotReadySaysWhatToDo(t *testing.T) {
	t.Parallel()
	superuser := pgtest.NewDatabaseOn(t, pgtest.NewServer(t, postgres.Options{}))
	admin, url := pgtest.Connect(t, superuser), superuser.ConnString()
	pgtest.Exec(t, admin, strings.ReplaceAll(`CREATE ROLE owner LOGIN PASSWORD 'pw'; CREATE ROLE service LOGIN PASSWORD 'pw';
		REVOKE ALL ON DATABASE $db FROM PUBLIC; GRANT CONNECT, CREATE ON DATABASE $db TO owner; GRANT CREATE ON SCHEMA public TO owner`, "$db", superuser.Database))
	owner, service := loginAs(t, url, "owner", "pw"), loginAs(t, url, "service", "pw")
	up := []string{"migrate", "up", "--service-role"}

	expectFailure(t, owner, "--service-password", append(up, "missing")...)
	expectFailure(t, owner, "has the rights of", append(up, "owner")...)
	expectFailure(t, owner, "GRANT CONNECT ON DATABASE "+superuser.Database+" TO service", append(up, "service")...)
	pgtest.Exec(t, admin, "GRANT CONNECT ON DATABASE "+superuser.Database+" TO service")
	expectFailure(t, owner, "GRANT service TO owner", append(up, "service")...)

	output(t, pgtags(t, "migrate", "up", "--upstream", owner.ConnString()))
	expectFailure(t, service, "migrate up --service-role service", "serve")
	// An administrator can do what the owner cannot. The password of an existing role stays.
	output(t, pgtags(t, append(up, "service", "--service-password", "another", "--upstream", url)...))
	serve(t, service)

	pgtest.Exec(t, admin, "DROP FUNCTION pgtags.functions_checksum")
	expectFailure(t, service, "as role owner", "serve", "--migrate")
}
