//go:build soak

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/internal/postgres"
)

const (
	killedBackends = "faults: backends killed"
	killedServices = "faults: service connections killed"
	restarts       = "faults: restarts of Postgres"

	meanFaultGap = 1500 * time.Millisecond
	// Every so many faults, one is a restart. A run that has had none by half time gets one then.
	restartEvery = 25
)

// A saboteur strikes the server, and knows which clients it has given cause to fail.
type saboteur struct {
	soak   *soak
	server *postgres.Server
	direct *pgx.ConnConfig
	// pools has a URL for each of the pooler's pools.
	pools []string

	// era goes up as a restart begins and again as it ends, so it is odd during one.
	era    atomic.Int64
	killed sync.Map // the process ids of backends
	// unclaimed counts the killed backends for which no client has yet failed. Behind a
	// pooler nobody knows whose a backend is, but each can cost only one connection.
	unclaimed atomic.Int64
}

// excuses reports whether a connection that was opened in the given era may have failed.
func (s *saboteur) excuses(era int64, conn *pgx.Conn) bool {
	if era%2 == 1 || era != s.era.Load() {
		return true
	}
	if conn == nil {
		return false
	}
	if *pooler {
		return s.unclaimed.Add(-1) >= 0
	}
	_, killed := s.killed.Load(conn.PgConn().PID())
	return killed
}

func (s *saboteur) run(ctx context.Context) error {
	random := rand.New(rand.NewPCG(*seed, uint64(*clients)))
	halfTime := time.Now().Add(*duration / 2)
	// Waiting for the governor makes faults land in the bursts of work.
	for n := 1; sleep(ctx, time.Duration(random.Int64N(int64(2*meanFaultGap)))) && s.soak.governor.admit(ctx); n++ {
		fault := s.killServices
		switch {
		case n%restartEvery == 0, s.era.Load() == 0 && time.Now().After(halfTime):
			fault = s.restart
		case random.IntN(2) == 0:
			fault = s.killBackend
		}
		faultCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), jobTimeout)
		err := fault(faultCtx)
		cancel()
		if err != nil {
			return fmt.Errorf("inject a fault: %w", err)
		}
	}
	return nil
}

func (s *saboteur) restart(ctx context.Context) error {
	s.era.Add(1)
	defer s.era.Add(1)
	s.soak.count(restarts, 1)
	if err := s.server.Restart(ctx); err != nil {
		return err
	}
	// A pool turns clients away until it has reached the server again.
	for _, url := range s.pools {
		for err := ping(ctx, url); err != nil; err = ping(ctx, url) {
			if !sleep(ctx, 50*time.Millisecond) {
				return err
			}
		}
	}
	return nil
}

func ping(ctx context.Context, url string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Ping(ctx)
}

// killBackend prefers one that is running a statement.
func (s *saboteur) killBackend(ctx context.Context) error {
	return s.kill(ctx, killedBackends, "application_name = '"+workerName+"' ORDER BY state = 'active' DESC, random() LIMIT 1")
}

func (s *saboteur) killServices(ctx context.Context) error {
	return s.kill(ctx, killedServices, "application_name LIKE 'pgtags service%'")
}

func (s *saboteur) kill(ctx context.Context, label, condition string) error {
	conn, err := pgx.ConnectConfig(ctx, s.direct)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, "SELECT pid FROM pg_stat_activity WHERE "+condition)
	victims, err := pgx.CollectRows(rows, pgx.RowTo[uint32])
	if err != nil {
		return err
	}
	for _, pid := range victims {
		s.killed.Store(pid, true)
	}
	if label == killedBackends {
		s.unclaimed.Add(int64(len(victims)))
	}
	var killed int
	err = conn.QueryRow(ctx, "SELECT count(*) FROM unnest($1::int[]) AS pid WHERE pg_terminate_backend(pid)", victims).Scan(&killed)
	s.soak.count(label, killed)
	return err
}
