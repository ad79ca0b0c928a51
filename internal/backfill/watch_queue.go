package backfill

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// regroup turns raw chunks of job $1 into chunks of at most $2 keys, and says whether one stood for the whole table.
// It takes more only while they are small, so that it holds no more keys than the largest has.
const regroup = `
	WITH locked AS MATERIALIZED (
		SELECT id, size FROM pgtags.own_backfill_chunks WHERE job = $1 AND raw LIMIT 2000 FOR UPDATE SKIP LOCKED
	), taken AS (
		DELETE FROM pgtags.own_backfill_chunks WHERE job = $1 AND id = ANY (ARRAY(
			SELECT id FROM (SELECT id, size, sum(size) OVER (ORDER BY size, id) AS total FROM locked) l WHERE (total <= $2 OR total = size OR size IS NULL)))
		RETURNING keys, queued
	), made AS (
		INSERT INTO pgtags.own_backfill_chunks (job, keys, size, fresh, queued)
		SELECT $1, array_agg(key), count(*), true, min(queued)
		FROM (SELECT key, queued, (row_number() OVER () - 1) / $2 AS part FROM (SELECT unnest(keys) AS key, queued FROM taken) k) k GROUP BY part
		RETURNING id
	)
	SELECT ARRAY(TABLE made), EXISTS (SELECT FROM taken WHERE keys IS NULL)`

// serveQueue is one worker of a job that watches. It takes what the triggers have just queued in
// turn with other chunks, so that a new row does not wait for a backlog.
func (p *plan) serveQueue(ctx context.Context, config *pgx.ConnConfig, q *queue) error {
	s, err := connect(ctx, config, workerLockTimeout)
	if err != nil {
		return err
	}
	defer s.close()
	do := q.newTask(s)
	takeRaw := func(ctx context.Context, s session) (int64, error) { return p.takeRaw(ctx, s, q.job) }
	for {
		var hasRaw, hasOthers, progressed bool
		err := s.QueryRow(ctx, "SELECT EXISTS (SELECT "+q.rows()+" AND raw), EXISTS (SELECT "+q.rows()+" AND NOT raw AND due <= now())").Scan(&hasRaw, &hasOthers)
		if err == nil && hasRaw {
			progressed, err = q.step(ctx, s, do, takeRaw)
		}
		if err == nil && (hasOthers || hasRaw && !progressed) {
			var more bool
			more, err = q.step(ctx, s, do, q.takeChunk)
			progressed = progressed || more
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

// takeRaw regroups raw chunks. If that makes one chunk it gives it, and more it leaves for all workers to share.
func (p *plan) takeRaw(ctx context.Context, s session, job int64) (int64, error) {
	var (
		made       []int64
		wholeTable bool
	)
	if err := s.QueryRow(ctx, regroup, job, p.options.ChunkRows).Scan(&made, &wholeTable); err != nil {
		return 0, err
	}
	if wholeTable {
		if err := p.queueTable(ctx, s, job); err != nil {
			return 0, err
		}
	}
	if len(made) != 1 {
		return 0, pgx.ErrNoRows
	}
	return made[0], nil
}
