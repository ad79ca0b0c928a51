// Package cli is the command line: one file and one struct of flags for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/model"
)

// Exit codes.
const (
	exitOK          = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Streams are the standard streams of a command. Results go to Out, and progress and logs to Err.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// root lists the commands. Each has a method Run(context.Context, Streams) error.
type root struct {
	VersionFlag kong.VersionFlag `name:"version" env:"-" help:"Print the version."`

	Demo       demoCommand       `cmd:"" help:"Try pgtags on a private Postgres with sample places."`
	Serve      serveCommand      `cmd:"" help:"Run the proxy in front of a Postgres server."`
	Migrate    migrateCommand    `cmd:"" help:"Install or remove the functions in a database."`
	Import     importCommand     `cmd:"" help:"Load a places file into a table."`
	Models     modelsCommand     `cmd:"" help:"Store, compare and activate the models of a database."`
	Train      trainCommand      `cmd:"" help:"Train a model on labelled places."`
	Evaluate   evaluateCommand   `cmd:"" help:"Score a model on labelled places."`
	Predict    predictCommand    `cmd:"" help:"Print a places file as CSV, with a last column of predicted tags."`
	Backfill   backfillCommand   `cmd:"" help:"Add predicted tags to a large table in short transactions, or undo that."`
	Watch      watchCommand      `cmd:"" help:"Keep a table tagged as it changes."`
	Export     exportCommand     `cmd:"" help:"Print the values proposed for a table of osm2pgsql, as CSV or a MapRoulette challenge."`
	Report     reportCommand     `cmd:"" help:"Write a page that shows what a model would change in your places."`
	Review     reviewCommand     `cmd:"" set:"table=Draw a new sheet from the suggestions and guesses of this table." help:"Judge a sample of a model's additions, or apply a sheet of verdicts to a table."`
	Cultures   culturesCommand   `cmd:"" help:"Show how often the same places get each tag in different cultures."`
	Experiment experimentCommand `cmd:"" help:"Compare architectures over several runs, or split places into train, dev and test."`
	GPU        gpuCommand        `cmd:"" help:"Check that the GPU answers as the CPU does, and time both."`

	Health     healthCommand     `cmd:"" help:"Exit with 0 if a running proxy is ready, for a container's health check."`
	Version    versionCommand    `cmd:"" help:"Name the build, the model and the device."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`

	TrainForProxy trainForProxyCommand `cmd:"" hidden:""`
}

// Main runs the process's own command line and returns its exit code. The first SIGINT or
// SIGTERM asks the command to wind down, and a second ends it at once.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

func newParser(options ...kong.Option) *kong.Kong {
	return kong.Must(&root{}, append(options,
		kong.Name("pgtags"),
		kong.Description("A Postgres proxy that predicts the tags of places from SQL."),
		kong.DefaultEnvars("PGTAGS"),
		kong.Vars{"architectures": strings.Join(model.Architectures(), ","), "version": version(), "places": placesHelp, "table": tableHelp},
		limitDefaults,
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
}

// Run carries out one command line and returns its exit code.
func Run(ctx context.Context, args []string, streams Streams) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	printedHelp := false
	parser := newParser(
		kong.Writers(streams.Out, streams.Err),
		kong.Exit(func(int) { printedHelp = true }),
		kong.BindFor(ctx),
		kong.Bind(streams),
	)
	command, err := parser.Parse(args)
	if printedHelp {
		return exitOK
	}
	if err != nil {
		fmt.Fprintf(streams.Err, "pgtags: %v\nAdd --help for usage.\n", err)
		return exitUsage
	}

	switch err := command.Run(); {
	case err == nil:
		return exitOK
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(streams.Err, "pgtags: interrupted")
		return exitInterrupted
	default:
		fmt.Fprintln(streams.Err, "pgtags:", err)
		return exitFailure
	}
}
