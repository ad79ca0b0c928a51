package backfill

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// The triggers queue raw chunks, each with the keys that one statement wrote, as a list or a range. Workers take small ones
// and large ones in turn, so that neither kind waits for the other.
const (
	smallWrites = "raw AND size <= 100"
	// A request to read the whole table has no size. It waits until the last such reading has ended, or they would pile up.
	bulkWrites = "raw AND (size > 100 OR size IS NULL AND NOT EXISTS (SELECT FROM pgtags.own_backfill_chunks WHERE job = $1 AND through IS NOT NULL AND NOT raw))"
)

// regroup turns some raw chunks of job $1 into chunks of at most $2 keys. If one asked for the whole table, it says when.
const regroup = `
	WITH taken AS (
		DELETE FROM pgtags.own_backfill_chunks WHERE job = $1 AND id = ANY (ARRAY(
			SELECT id FROM pgtags.own_backfill_chunks WHERE job = $1 AND %s LIMIT 1000 FOR UPDATE SKIP LOCKED))
		RETURNING keys, after, through, size, queued
	), ranges AS (
		INSERT INTO pgtags.own_backfill_chunks (job, after, through, size, unsplit, queued)
		SELECT $1, after, through, size, true, queued FROM taken WHERE through IS NOT NULL
	), made AS (
		INSERT INTO pgtags.own_backfill_chunks (job, keys, size, fresh, queued)
		SELECT $1, array_agg(key), count(*), true, min(queued)
		FROM (SELECT key, queued, (row_number() OVER () - 1) / $2 AS part FROM (SELECT unnest(keys) AS key, queued FROM taken) k) k GROUP BY part
		RETURNING id
	)
	SELECT ARRAY(TABLE made), (SELECT min(queued) FROM taken WHERE size IS NULL)`

// serveQueue is one worker of a job that watches. It takes what the triggers have just queued in
// turn with other chunks, so that a new row does not wait for a backlog.
func (p *plan) serveQueue(ctx context.Context, config *pgx.ConnConfig, q *queue) error {
	s, err := connect(ctx, config, workerLockTimeout)
	if err != nil {
		return err
	}
	defer s.close()
	do := q.newTask(s)
	takeRaw := func(kind string) taker {
		return func(ctx context.Context, s session) (int64, error) { return p.takeRaw(ctx, s, q.job, kind) }
	}
	takers := []taker{takeRaw(smallWrites), takeRaw(bulkWrites), q.takeChunk}
	poll := fmt.Sprintf("SELECT ARRAY[EXISTS (SELECT %s AND %s), EXISTS (SELECT %[1]s AND %[3]s), EXISTS (SELECT %[1]s AND NOT raw AND due <= now())]", q.rows(), smallWrites, bulkWrites)
	for {
		var waiting []bool
		progressed := false
		err := s.QueryRow(ctx, poll, q.job).Scan(&waiting)
		for i, take := range takers {
			if err == nil && waiting[i] {
				var did bool
				did, err = q.step(ctx, s, do, take)
				progressed = progressed || did
			}
		}
		if err != nil && !isContention(err) {
			return err
		}
		if !progressed {
			if err := sleep(ctx, pollInterval); err != nil {
				return err
			}
		}
	}
}

// takeRaw regroups raw chunks. It returns the result if that is a single chunk, and otherwise leaves it for all workers to share.
func (p *plan) takeRaw(ctx context.Context, s session, job int64, kind string) (int64, error) {
	var (
		made            []int64
		wholeTableSince *time.Time
	)
	if err := s.QueryRow(ctx, fmt.Sprintf(regroup, kind), job, p.options.ChunkRows).Scan(&made, &wholeTableSince); err != nil {
		return 0, err
	}
	if wholeTableSince != nil {
		if err := p.queueTable(ctx, s, job, wholeTableSince); err != nil {
			return 0, err
		}
	}
	if len(made) != 1 {
		return 0, pgx.ErrNoRows
	}
	return made[0], nil
}
