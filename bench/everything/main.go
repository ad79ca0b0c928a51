// Command everything times each SQL function, mechanism, command and file format, on few and
// many rows and on unusual ones, beside fastText in PL/Python and in a tuned script. It prints
// Markdown tables, and needs Linux.
//
//	go run ./bench/everything --data places.csv.gz
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"

	"github.com/pgtags/pgtags/bench/peer"
	"github.com/pgtags/pgtags/internal/postgres"
	"github.com/pgtags/pgtags/internal/test/rig"
)

const fewRows = 1000

// A bench is the running system and the options of a run.
type bench struct {
	*rig.Bed
	proxy *rig.Proxy
	peer  peer.Peer

	data string
	rows int
	only *regexp.Regexp

	// inTable is what table places holds, if no job has changed it.
	inTable                    rig.Places
	files                      map[fileKey]string
	peerTrained, peerInstalled bool
	names                      int
}

func main() {
	b := bench{files: map[fileKey]string{}}
	flag.StringVar(&b.data, "data", "", "places `file` with tags")
	flag.IntVar(&b.rows, "rows", 1_000_000, "rows of the largest size; unusual rows come a tenth as many")
	b.only = rig.OnlyFlag(`the lines to run, each named as in "Commands/import"`)
	b.peer.PythonFlag()
	flag.Parse()
	if b.data == "" || b.rows < fewRows {
		log.Fatalf("give --data, and at least %d rows", fewRows)
	}
	if err := rig.WithBed(postgres.Options{Settings: rig.Durable()}, b.run); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, bed *rig.Bed) error {
	return bed.WithProxy(ctx, func(proxy *rig.Proxy) error {
		b.Bed, b.peer.Bed, b.proxy = bed, bed, proxy
		if err := b.LoadSource(ctx, b.data, b.rows); err != nil {
			return err
		}
		fmt.Println("\nEach cell has wall time, and in brackets the CPU time of all processes.")
		sizes := []column{sized(1), sized(fewRows), sized(b.rows)}
		for _, t := range []table{
			{"SQL", b.sqlJobs(), sizes},
			{"Commands", b.commandJobs(), sizes},
			{"Formats", b.formatJobs(), sizes},
			{"Shapes", b.shapeJobs(), shapes(b.rows / 10)},
		} {
			if err := b.print(ctx, t); err != nil {
				return err
			}
		}
		return nil
	})
}

// freshName gives a name that no model, table or file has yet.
func (b *bench) freshName() string {
	b.names++
	return fmt.Sprint("made", b.names)
}
