package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

const idleConnections = 300

// idle runs first, while the proxies have no freed memory to reuse.
func (b *bench) idle(ctx context.Context) error {
	proxies := b.contenders[1:]
	printHeader("Idle connections: resident KB", proxies)
	fmt.Printf("| Each of %d, after a query |", idleConnections)
	for _, c := range proxies {
		size, err := c.idleSize(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf(" %.1f |", size/1000)
	}
	fmt.Println()
	return nil
}

func (c contender) idleSize(ctx context.Context) (float64, error) {
	proc, err := c.process.Proc()
	if err != nil {
		return 0, err
	}
	before, err := proc.NewStatus()
	if err != nil {
		return 0, err
	}
	for range idleConnections {
		conn, err := pgconn.Connect(ctx, c.url)
		if err != nil {
			return 0, err
		}
		defer conn.Close(ctx)
		if err := conn.ExecParams(ctx, "SELECT $1::text", [][]byte{[]byte("idle")}, nil, nil, nil).Read().Err; err != nil {
			return 0, err
		}
	}
	after, err := proc.NewStatus()
	return (float64(after.RssAnon) - float64(before.RssAnon)) / idleConnections, err
}
