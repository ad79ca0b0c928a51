package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// timed runs a statement by the simple protocol.
func timed(ctx context.Context, conn *pgx.Conn, statement string) (time.Duration, error) {
	start := time.Now()
	err := conn.PgConn().Exec(ctx, statement).Close()
	return time.Since(start), err
}

// inTurn gives the median time of statements through each proxy, on a connection that has made a call.
func (b *bench) inTurn(ctx context.Context, rounds int, prepare func(round int) (statement string, err error)) (near, far time.Duration, err error) {
	times := map[*rig.Proxy][]time.Duration{}
	for round := range rounds {
		for _, proxy := range []*rig.Proxy{b.near, b.far} {
			statement, err := prepare(round)
			if err != nil {
				return 0, 0, err
			}
			if _, err := proxy.Conn.Exec(ctx, "SELECT upper(best_tag('Bakery', NULL, NULL, NULL))"); err != nil {
				return 0, 0, err
			}
			took, err := timed(ctx, proxy.Conn, statement)
			if err != nil {
				return 0, 0, err
			}
			times[proxy] = append(times[proxy], took)
		}
	}
	return rig.Percentile(times[b.near], 50), rig.Percentile(times[b.far], 50), nil
}

func (b *bench) printHeader() {
	fmt.Printf("| Statement | No delay | %v each way |\n|---|--:|--:|\n", b.delay)
}

func (b *bench) update(ctx context.Context) error {
	near, far, err := b.inTurn(ctx, b.rounds, func(int) (string, error) {
		return "UPDATE places SET tags = " + call, b.MakePlaces(ctx, rig.Places{Rows: b.rows})
	})
	if err != nil {
		return err
	}
	what, ratio := fmt.Sprintf("UPDATE of %d rows", b.rows), far.Seconds()/near.Seconds()
	b.printHeader()
	fmt.Printf("| %s | %.2f s | %.2f s |\n", what, near.Seconds(), far.Seconds())
	b.targets = append(b.targets, target{what + ", with delay against without", fmt.Sprintf("%.2f times", ratio), "1.3", ratio <= 1.3})
	return nil
}

// Each round has other places, which are constants in the statement.
const makeInsert = `
	SELECT 'INSERT INTO inserted VALUES ' || string_agg(format('(%s, complete_tags(%L, %L, %L, %L))', id, name, hours, lat, lon), ', ')
	FROM source WHERE (id - 1) / $1 = $2`

func (b *bench) insertValues(ctx context.Context) error {
	if _, err := b.Conn.Exec(ctx, "CREATE TABLE inserted (id int, tags text[])"); err != nil {
		return err
	}
	nearTrip, farTrip, err := b.inTurn(ctx, 21, func(int) (string, error) { return "SELECT", nil })
	if err != nil {
		return err
	}
	near, far, err := b.inTurn(ctx, b.rounds, func(round int) (statement string, err error) {
		err = b.Conn.QueryRow(ctx, makeInsert, b.values, round).Scan(&statement)
		return statement, err
	})
	if err != nil {
		return err
	}
	what, trips := fmt.Sprintf("INSERT of %d VALUES rows", b.values), far.Seconds()/(2*b.delay).Seconds()
	b.printHeader()
	fmt.Printf("| An empty SELECT | %.2f ms | %.2f ms |\n", milliseconds(nearTrip), milliseconds(farTrip))
	fmt.Printf("| %s | %.0f ms | %.0f ms |\n", what, milliseconds(near), milliseconds(far))
	b.targets = append(b.targets, target{fmt.Sprintf("%s, in round trips of %v", what, 2*b.delay), fmt.Sprintf("%.0f", trips), "60", trips <= 60})
	return nil
}

func (b *bench) train(ctx context.Context) error {
	const limit = 20 * time.Second
	what := fmt.Sprintf("pgtags.train on %d rows from the starter", b.trainingRows)
	var figures []string
	for i, proxy := range []*rig.Proxy{b.near, b.far} {
		took, err := timed(ctx, proxy.Conn, fmt.Sprintf(
			"SET LOCAL statement_timeout = %d; CALL pgtags.train('v%d', 'SELECT name, hours, lat, lon, tags FROM source WHERE id <= %d', from_model => 'starter')",
			b.trainingLimit.Milliseconds(), i, b.trainingRows))
		figure := fmt.Sprintf("%.1f s", took.Seconds())
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == pgerrcode.QueryCanceled {
			figure = "over " + figure
		} else if err != nil {
			return err
		}
		figures = append(figures, figure)
		b.targets = append(b.targets, target{what + []string{", without delay", ", with delay"}[i], figure, "20 s", err == nil && took < limit})
	}
	b.printHeader()
	fmt.Printf("| %s | %s | %s |\n", what, figures[0], figures[1])
	return nil
}
