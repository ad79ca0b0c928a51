// Command pgtags is a Postgres proxy that predicts the tags of places from SQL.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pgtags/pgtags/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks the command to wind down; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
