package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5/pgconn"
)

const copyRows = 500_000

func (b *bench) bulkCopy(ctx context.Context) error {
	var rows []byte
	for n := range copyRows {
		rows = fmt.Appendf(rows, "%d\tA place of some name, number %[1]d\tMo-Fr 09:00-18:00\t%.5f\t%.5f\n", n, float64(n%9000)/100, float64(n%18000)/100)
	}
	// copyBy times a statement after an untimed one.
	copyBy := func(prepare string, statement func(*pgconn.PgConn) (pgconn.CommandTag, error)) ([]sample, error) {
		return b.race(2*b.rounds+1, func(c contender) (sample, error) {
			conn, err := pgconn.Connect(ctx, c.url)
			if err != nil {
				return sample{}, err
			}
			defer conn.Close(ctx)
			if err := conn.Exec(ctx, prepare).Close(); err != nil {
				return sample{}, err
			}
			return c.measure(func() (megabytes float64, err error) {
				tag, err := statement(conn)
				if err == nil && tag.RowsAffected() != copyRows {
					err = fmt.Errorf("got %s", tag)
				}
				return float64(len(rows)) / 1e6, err
			})
		})
	}

	printHeader("COPY: MB/s (share of direct; proxy CPU ms a MB)", b.contenders)
	samples, err := copyBy("DROP TABLE IF EXISTS copied; CREATE UNLOGGED TABLE copied (id int, name text, hours text, lat float8, lon float8)",
		func(conn *pgconn.PgConn) (pgconn.CommandTag, error) {
			return conn.CopyFrom(ctx, bytes.NewReader(rows), "COPY copied FROM STDIN")
		})
	if err != nil {
		return err
	}
	printRow("FROM STDIN", samples, 0, 1e-3)
	samples, err = copyBy("VACUUM copied", func(conn *pgconn.PgConn) (pgconn.CommandTag, error) {
		return conn.CopyTo(ctx, io.Discard, "COPY copied TO STDOUT")
	})
	if err != nil {
		return err
	}
	printRow("TO STDOUT", samples, 0, 1e-3)
	return nil
}
