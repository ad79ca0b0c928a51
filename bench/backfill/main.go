//go:build linux

// Command backfill times "pgtags backfill" beside a plain UPDATE and a tuned export, score and
// import script, on a private Postgres, and prints a Markdown table.
//
//	go run ./bench/backfill --data places.csv.gz --rows 10000000
//
// With --watch it times "pgtags watch", and with --fresh it measures what a model learns from verdicts.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"strings"

	"github.com/pgtags/pgtags/bench/peer"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/rig"
)

// Larger tables are copies of this many rows.
const mostSourceRows = 1_000_000

// A bench is the running system and the options of a run.
type bench struct {
	*rig.Bed
	peer peer.Peer

	data, flags, fresh, storage string
	rows, rounds, labelled      int
	short, watch                bool
}

func main() {
	var b bench
	flag.StringVar(&b.data, "data", "", "places `file` to load")
	flag.IntVar(&b.rows, "rows", 1_000_000, "rows in the table")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of each contender, of which the median counts")
	b.peer.PythonFlag()
	flag.StringVar(&b.flags, "flags", "", "further flags for pgtags backfill")
	flag.BoolVar(&b.short, "short", false, "leave out the script")
	flag.BoolVar(&b.watch, "watch", false, "time pgtags watch instead")
	flag.StringVar(&b.fresh, "fresh", "", "measure retraining on verdicts instead, by the suggestions for the places of this `file`")
	flag.StringVar(&b.storage, "storage", "", "time these `kinds` instead, each beside its plain statement: array,jsonb,text,junction,osm")
	flag.IntVar(&b.labelled, "labelled", 20_000, "with --fresh, the rows whose tags are not hidden")
	flag.Parse()
	if b.data == "" || b.rows < 1 || b.rounds < 1 {
		log.Fatal("give --data, and at least one row and one round")
	}
	if err := rig.WithBed(postgres.Options{Settings: rig.Durable()}, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, bed *rig.Bed) error {
	b.Bed, b.peer.Bed = bed, bed
	if err := errors.Join(schema.Up(ctx, b.Conn.Config()), b.LoadSource(ctx, b.data, min(b.rows, mostSourceRows))); err != nil {
		return err
	}
	plain := contender{name: "Plain UPDATE", command: []string{b.Server.Program("psql"), "-Xqc", "UPDATE places SET tags = '{Restaurant}'", b.URL()}}
	ours := contender{name: "`backfill`", command: append([]string{b.Binary, "backfill", "places"}, strings.Fields(b.flags)...)}
	undo := contender{name: "`backfill undo`", command: []string{b.Binary, "backfill", "undo", "places"}, undoes: true}
	switch {
	case b.fresh != "":
		return b.measureVerdicts(ctx, b.fresh, b.labelled)
	case b.storage != "":
		return b.raceLayouts(ctx, b.storage, ours)
	case b.watch:
		return b.timeWatch(ctx, ours)
	case b.short:
		return b.race(ctx, []contender{plain, ours, undo})
	}
	if err := b.peer.Train(ctx, b.rows); err != nil {
		return err
	}
	return b.race(ctx, []contender{
		plain,
		{name: "Export, fastText, import", command: b.peer.Tag()},
		ours,
		undo,
	})
}
