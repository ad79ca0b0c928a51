package udf_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/proxy"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf"
)

// Each gives "Bank" with the starter model, and its own name with a model from push.
const (
	streamed  = "SELECT best_tag('National Bank', NULL, NULL, NULL)"
	asked     = streamed + "::text"
	readAhead = "SELECT string_agg(DISTINCT best_tag(ARGS), ' ') FROM places WHERE id % 5 = 1 AND id < 500"
)

var mechanisms = map[string]string{"stream": streamed, "ask": asked, "read-ahead": readAhead}

// push stores models whose one tag is their name.
func (s *stack) push(names ...string) {
	s.t.Helper()
	for _, name := range names {
		if err := registry.Push(s.t.Context(), s.admin, name, proxytest.TinyModel(s.t, name)); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *stack) activate(name string) {
	s.t.Helper()
	pgtest.Exec(s.t, s.admin, "SELECT pgtags.activate($1)", name)
}

func (c *client) expectModel(tag string) {
	c.t.Helper()
	for _, statement := range []string{streamed, asked, readAhead} {
		c.expect(statement, tag)
	}
}

func named(model string) string {
	return "SELECT best_tag('National Bank', NULL, NULL, NULL, model => '" + model + "')"
}

func TestActivationReachesTheNextTransactionOnly(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	c, old := s.connect(), "Bank"
	for first, statement := range mechanisms {
		for _, next := range []string{"a", "b"} {
			c.run("BEGIN")
			c.run("SAVEPOINT before")
			c.expect(statement, old)
			c.run("ROLLBACK TO before")
			s.activate(next)
			s.connect().expect(statement, next)
			c.expectModel(old)
			c.run("COMMIT")
			before := s.rows(first)
			c.expect(statement, next)
			old = next
			if s.rows(first) == before {
				t.Errorf("%s did not serve a stored model", first)
			}
		}
	}
	c.expect("SELECT pgtags.rollback()", "a")
	c.expectModel("a")
}

func TestEveryEndOfATransactionFreesItsModel(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	c := s.connect()
	c.expect("BEGIN;"+asked+"; SELECT pgtags.activate('a'); COMMIT;"+asked, "a")
	c.run(expand(`DO $$ BEGIN
		ASSERT (` + readAhead + `) = 'a'; PERFORM pgtags.activate('b'); ASSERT (` + readAhead + `) = 'a';
		COMMIT; ASSERT (` + readAhead + `) = 'b'; END $$`))

	c.run("BEGIN")
	c.expect(asked, "b")
	c.run("ROLLBACK AND CHAIN")
	c.expect(streamed, "b")
	s.activate("a")
	c.expect(asked, "b")
	c.run("ROLLBACK AND CHAIN")
	c.expectModel("a")
}

func TestPreparedStatementFollowsActivation(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a")
	c := s.connect()
	for _, name := range []string{"a", registry.Starter, "a"} {
		s.activate(name)
		for range 2 {
			var tag string
			if err := c.QueryRow(t.Context(), streamed).Scan(&tag); err != nil || tag != strings.Replace(name, registry.Starter, "Bank", 1) {
				t.Errorf("with %s active, got %q, %v", name, tag, err)
			}
		}
	}
	if streams, loads := s.rows("stream"), s.metric("pgtags_model_loads_total", ""); streams != 6 || loads != 1 {
		t.Errorf("%d calls streamed after %d loads, want 6 and 1", streams, loads)
	}
}

func TestOthersSeeNeitherAnUncommittedNorAnOutdatedActivation(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	c, other := s.connect(), s.connect()
	other.expectModel("Bank")
	c.run("BEGIN; SAVEPOINT s; SELECT pgtags.activate('a'); RELEASE s")
	c.expectModel("a")
	other.expectModel("Bank")
	c.run("ROLLBACK")

	c.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	s.activate("b")
	other.expectModel("b")
	c.expect(asked, "Bank")
	other.expectModel("b")
}

func TestCallsNameTheirModels(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	s.activate("a")
	c := s.connect()
	for name, want := range map[string]string{"b": "b", " b ": "b", " ": "a", registry.Starter: "Bank"} {
		c.expect(named(name), want)
	}
	c.expect(`SELECT count(*) FROM places WHERE best_tag(ARGS, model => (ARRAY['a', 'b', NULL])[id % 3 + 1]) = (ARRAY['a', 'b', 'a'])[id % 3 + 1]`, "3000")
	if asks := s.rows("ask"); asks > mostAsks {
		t.Errorf("%d asks: named models should be read ahead", asks)
	}

	c.expect("BEGIN;"+named("b"), "b")
	pgtest.Exec(t, s.admin, "SELECT pgtags.delete_model('b')")
	c.expect(named("b"), "b")
	c.expectError("COMMIT;"+named("b"), "42704")
	if err := registry.Push(t.Context(), s.admin, "b", proxytest.TinyModel(t, "c")); err != nil {
		t.Fatal(err)
	}
	c.expect(named("b"), "c")
}

func TestModelFileOutranksTheActiveModel(t *testing.T) {
	t.Parallel()
	m, err := model.Parse(proxytest.TinyModel(t, "c"))
	if err != nil {
		t.Fatal(err)
	}
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{Model: m}})
	s.push("a")
	s.activate("a")
	c := s.connect()
	c.expectModel("c")
	c.expect(named("a"), "a")
	c.expect(named(registry.Starter), "Bank")
}

func TestEachDatabaseHasItsOwnModels(t *testing.T) {
	t.Parallel()
	s, elsewhere := newStack(t), newStack(t)
	elsewhere.push("a")
	elsewhere.activate("a")
	config := s.proxied.Copy()
	config.Database = elsewhere.direct.Database
	there, here := connect(t, config, ""), s.connect()
	there.expectModel("a")
	here.expectModel("Bank")
	here.expectError(named("a"), "42704")

	if err := errors.Join(schema.ForceDown(t.Context(), elsewhere.direct), schema.Up(t.Context(), elsewhere.direct)); err != nil {
		t.Fatal(err)
	}
	there.expectModel("Bank")
}

func TestDroppedDatabaseLeavesNoActiveModelBehind(t *testing.T) {
	t.Parallel()
	// The older database takes the dropped one's name, as a restored dump would.
	older, dropped := migrated(t, pgtest.NewDatabase(t)), migrated(t, pgtest.NewDatabase(t))
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{MaxModels: 1}})
	config := s.proxied.Copy()
	config.Database = dropped.direct.Database
	dropped.push("a")
	dropped.activate("a")
	there := connect(t, config, "")
	there.expect(streamed, "a")
	s.push("b")
	s.activate("b")
	s.connect().expect(streamed, "b")
	s.awaitMetric("pgtags_models", 2)

	if err := older.admin.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, s.admin, "DROP DATABASE "+config.Database+" WITH (FORCE)")
	s.awaitMetric("pgtags_models", 1)
	pgtest.Exec(t, s.admin, "ALTER DATABASE "+older.direct.Database+" RENAME TO "+config.Database)
	connect(t, config, "").expect(streamed, "Bank")
}

// A pooler's backend remembers what it has announced, for longer than any client stays.
func TestModelIsAnnouncedAgainAfterTheLastClientLeaves(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{MaxModels: 1}})
	s.push("a", "b")
	s.activate("a")
	c := s.connect()
	c.expect(streamed, "a")
	announced := c.run("SHOW pgtags.announced")
	c.expect("BEGIN;"+named("b"), "b")
	s.awaitMetric("pgtags_models", 2)
	if err := c.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.awaitMetric("pgtags_models", 1)
	c = s.connect()
	c.run("SET pgtags.announced = '" + announced + "'")
	c.expect(streamed, "a")
}

func TestStandbyServesThePrimarysModels(t *testing.T) {
	t.Parallel()
	server := pgtest.NewServer(t, postgres.Options{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabaseOn(t, server)})
	s.push("a", "b")
	s.activate("a")
	upstream := pgtest.Config(t, pgtest.NewStandby(t, server), s.direct.Database)
	c := connect(t, proxytest.Start(t, proxy.Config{Upstream: upstream}), "")
	c.run("BEGIN")
	c.expectModel("a")
	s.activate("b")
	standby := stack{t: t, admin: pgtest.Connect(t, upstream)}
	standby.await("active FROM pgtags.models WHERE name = 'b'")
	c.expectModel("a")
	c.run("COMMIT")
	c.expectModel("b")
}

func TestResidentModelsAreBounded(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{MaxModels: 2}})
	s.push("a", "b", "c", "d")
	s.activate("a")
	c := s.connect()
	c.expect(streamed, "a")
	for _, name := range []string{"b", "c", "d", "b", "b"} {
		c.expect(named(name), name)
	}
	c.expect(streamed, "a")
	if cached, loads := s.metric("pgtags_models", ""), s.metric("pgtags_model_loads_total", ""); cached != 2 || loads != 5 {
		t.Errorf("%d models are cached after %d loads, want 2 and 5", cached, loads)
	}
	c.expectError("SELECT count(best_tag('x', NULL, NULL, NULL, model => name)) FROM pgtags.models", "54000")
}

func TestModelThatCannotBeOpenedCostsOnlyItsCalls(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	pgtest.Exec(t, s.admin, `SELECT pgtags.store_model('junk', $1,
		jsonb_build_object('checksum', encode(sha256($1), 'hex'), 'architecture', 'unknown', 'tags', ARRAY['a']))`,
		proxytest.Altered(t, proxytest.TinyModel(t, "a"), `"architecture":"default"`, `"architecture":"unknown"`))
	c := s.connect()
	c.expectError("SELECT pgtags.activate('junk')", "38000")
	c.expectError(named("junk"), "38000")
	c.expectModel("Bank")

	// So it is for an old proxy when a newer release activates a model of a later architecture.
	s.activate("junk")
	for _, statement := range mechanisms {
		c.expectError(statement, "38000")
	}
	c.expect(named(registry.Starter), "Bank")
	c.run("SELECT pgtags.rollback()")
	c.expectModel("Bank")
}

func TestLoadingHoldsUpOnlyThoseWhoNeedTheModel(t *testing.T) {
	t.Parallel()
	opening, proceed := make(chan struct{}), make(chan struct{})
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{Open: func(m *model.Model) (model.Scorer, error) {
		if m.Tags()[0] == "a" {
			close(opening)
			<-proceed
		}
		return model.NewCPUScorer(m), nil
	}}})
	s.push("a", "b")
	c, loaded := s.connect(), make(chan error)
	go func() {
		_, err := c.try(named("a"))
		loaded <- err
	}()
	<-opening
	other := s.connect()
	other.expectModel("Bank")
	other.expect(named("b"), "b")
	close(proceed)
	if err := <-loaded; err != nil {
		t.Error(err)
	}
}

func TestClientsShareADownloadThatOneHasLeft(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	file, err := proxytest.Starter(t).MarshalBinary()
	err = errors.Join(err, registry.Push(t.Context(), s.admin, "large", file))
	if err != nil {
		t.Fatal(err)
	}
	quitter := s.connect()
	quitter.expect(asked, "Bank")
	quitter.run("SET statement_timeout = 40")
	quitter.expectError(named("large"), "57014")
	var clients sync.WaitGroup
	for range 4 {
		c := s.connect()
		clients.Go(func() {
			if tag, err := c.try(named("large")); err != nil || tag != "Bank" {
				t.Errorf("got %q, %v", tag, err)
			}
		})
	}
	clients.Wait()
	if loads := s.metric("pgtags_model_loads_total", ""); loads != 1 {
		t.Errorf("the model was loaded %d times", loads)
	}
}

func TestRoleCannotChooseTheModelOfADefinersCall(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a", "b")
	s.activate("a")
	pgtest.Exec(t, s.admin, "CREATE FUNCTION definer() RETURNS text SECURITY DEFINER RETURN ("+streamed+")")
	c := connect(t, s.proxied, s.newRole("guest"))
	c.run(`BEGIN; SET LOCAL pgtags.announced = 'b';
		SELECT pgtags.exchange(true, 'A', pgtags.pack(0, 'x', NULL, NULL, NULL, NULL, 0, 1, NULL, NULL, NULL), 'b', current_user)`)
	c.expect("SELECT definer()", "a")
	c.expectError("SELECT pgtags.exchange(true, 'P', '', NULL, current_user)", "42501")
}

func TestSwapUnderLoadFailsNothingAndMixesNothing(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, proxy.Config{Upstream: pgtest.NewDatabase(t), Engine: udf.Config{MaxModels: 1}})
	s.push("a", "b", "c")
	proxies := []*pgx.ConnConfig{s.proxied, proxytest.Start(t, proxy.Config{Upstream: s.direct})}
	var clients sync.WaitGroup
	var done atomic.Bool
	var straddled atomic.Int32
	for i := range 6 {
		c := connect(t, proxies[i%2], "")
		clients.Go(func() {
			for turn := i; !done.Load(); turn++ {
				swapped, err := c.oneModelThroughout(turn)
				if err != nil {
					t.Error(err)
					done.Store(true)
				} else if swapped {
					straddled.Add(1)
				}
			}
		})
	}
	checker := s.connect()
	for turn := 0; !done.Load(); turn++ {
		name := []string{"a", "b", registry.Starter, "c"}[turn%4]
		s.activate(name)
		if tag, err := checker.try(streamed); err != nil || tag != strings.Replace(name, registry.Starter, "Bank", 1) {
			t.Errorf("just after activating %s, got %q, %v", name, tag, err)
		}
		if turn >= 40 && straddled.Load() >= 20 {
			done.Store(true)
		}
	}
	clients.Wait()
}

// oneModelThroughout uses each mechanism in one transaction, and reports whether an activation came meanwhile.
func (c *client) oneModelThroughout(turn int) (swapped bool, err error) {
	const history = "SELECT count(*) FROM pgtags.activations"
	before, err := c.try("BEGIN;" + history)
	if err != nil {
		return false, err
	}
	statements := []string{streamed, asked, readAhead}
	tags := make([]string, 2*len(statements))
	for i := range tags {
		tags[i], err = c.try(statements[(turn+i)%len(statements)])
		if err != nil {
			return false, err
		}
		if tags[i] != tags[0] || strings.Contains(tags[i], " ") {
			return false, fmt.Errorf("one transaction got %q", tags)
		}
	}
	after, err := c.try(history + "; COMMIT")
	return before != after, err
}
