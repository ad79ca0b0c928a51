//go:build soak

package soak

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/compat/stack"
	"github.com/pgtags/pgtags/internal/test/pgtest"
)

var (
	duration = flag.Duration("duration", 10*time.Minute, "how long the clients work")
	cores    = flag.Float64("cores", 0.5, "CPU that the clients, the proxies and Postgres may use together")
	seed     = flag.Uint64("seed", 1, "seed of each client's choice of work, and of the faults")
	clients  = flag.Int("clients", 8, "clients that work at once")
	pooler   = flag.Bool("pooler", false, "put PgBouncer behind the proxies, in transaction mode")
	delay    = flag.Duration("delay", 0, "time that bytes take each way between the proxies and their upstream")
)

const (
	places   = 12000
	suffix   = " 支店"
	poolSize = 20
)

// Each worker updates only its own run of places, so it knows what they must hold.
func placesEach() int { return places / *clients }

func TestMain(m *testing.M) { pgtest.Main(m) }

// A soak is what the workers and the saboteur share.
type soak struct {
	t        *testing.T
	answers  *stack.Answers
	logins   []*pgx.ConnConfig // one for each proxy
	saboteur *saboteur
	governor *governor

	mu     sync.Mutex
	counts map[string]int
}

func (s *soak) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func TestSoak(t *testing.T) {
	serverCert, serverKey := pgtest.NewCertificate(t)
	proxyCert, proxyKey := pgtest.NewCertificate(t)
	server := pgtest.NewServer(t, postgres.Options{CertFile: serverCert, KeyFile: serverKey,
		Settings: map[string]string{"max_connections": strconv.Itoa(2**clients + 100)}})
	direct := pgtest.NewDatabaseOn(t, server)
	conn := pgtest.Connect(t, direct)
	stack.LoadPlaces(t, conn, places)
	s := &soak{t: t, answers: stack.Predict(t, conn, suffix), counts: map[string]int{}}
	stack.Check(t, conn.Close(t.Context()))
	upstream, pools := prepareUpstream(t, direct, server.Addr())
	s.saboteur = &saboteur{soak: s, server: server, direct: direct, pools: pools}

	binary := stack.Build(t)
	proxies := map[string]*stack.Proxy{
		"plain": stack.Serve(t, binary, withoutTLS(upstream), "--migrate=false"),
		"TLS":   stack.Serve(t, binary, upstream, "--migrate=false", "--tls-cert", proxyCert, "--tls-key", proxyKey),
	}
	s.logins = []*pgx.ConnConfig{proxies["plain"].Config(t, withoutTLS(direct.ConnString())), proxies["TLS"].Config(t, direct.ConnString())}
	for _, login := range s.logins {
		login.DefaultQueryExecMode = protocols()[0]
		// The first calls build tables that the model then keeps, and open a service connection.
		conn := pgtest.Connect(t, login)
		pgtest.Exec(t, conn, selectSpan(streamed), 0.5, 1, 1)
		pgtest.Exec(t, conn, selectSpan(asked), 0.5, 1, 1)
		stack.Check(t, conn.Close(t.Context()))
	}
	atStart := map[string]usage{}
	for name, proxy := range proxies {
		atStart[name] = measure(t, proxy)
	}

	s.run()

	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%9d %s", s.counts[what], what)
	}
	s.checkCoverage()
	for name, proxy := range proxies {
		t.Run(name, func(t *testing.T) { checkAtRest(t, proxy, atStart[name]) })
	}
	checkNoBackendsLeft(t, direct)
}

// run ends early at the first failure.
func (s *soak) run() {
	ctx, stop := context.WithTimeout(s.t.Context(), *duration)
	defer stop()
	var running sync.WaitGroup
	start := func(task func(context.Context) error) {
		running.Go(func() {
			if err := task(ctx); err != nil {
				s.t.Error(err)
				stop()
			}
		})
	}
	s.governor = &governor{soak: s}
	start(s.governor.run)
	start(s.saboteur.run)
	for i := range *clients {
		w := &worker{soak: s, firstOwned: i*placesEach() + 1, random: rand.New(rand.NewPCG(*seed, uint64(i)))}
		start(w.run)
	}
	running.Wait()
}

func (s *soak) checkCoverage() {
	expected := []string{killedBackends, killedServices, restarts}
	for _, j := range jobs {
		expected = append(expected, j.label())
	}
	for _, what := range expected {
		if s.counts[what] == 0 {
			s.t.Errorf("too short a run: no %s", what)
		}
	}
}

// sleep reports whether the whole time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
