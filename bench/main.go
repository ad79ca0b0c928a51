// Command bench times pgtags beside its peers and beside plain Postgres, and prints Markdown
// tables. It needs Linux, and starts its own Postgres. See README.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Data   string         `required:"" type:"existingdir" env:"PGTAGS_BENCH_DATA" help:"The folder that holds the data sets world and food."`
	Only   *regexp.Regexp `placeholder:"REGEXP" help:"Run only the jobs that match, each named as in commands/import."`
	Rows   int            `default:"1000000" help:"Rows of the large size. The medium size has a tenth as many."`
	Rounds int            `default:"3" help:"Runs of the main jobs. The median counts."`
	Page   string         `type:"existingfile" help:"Also rewrite the tables of this Markdown file."`
	Export string         `type:"path" help:"Only write the scoring peers and their inputs to this folder."`
}

func main() {
	var b bench
	parser := kong.Parse(&b.options, kong.Description("Time pgtags beside its peers."))
	if b.Rows < fewRows || b.Rounds < 1 {
		parser.Fatalf("give at least %d rows and one round", fewRows)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b.ctx = ctx
	err := attempt(b.run)
	b.close()
	stop()
	parser.FatalIfErrorf(errors.Join(append(b.failures, err)...))
}

// tables has the most telling first, since a run may be cut short.
func (b *bench) tables() []table {
	return []table{
		b.large(), b.storage(), b.scoring(), b.training(), b.relay(), b.idle(), b.functions(), b.freshness(),
		b.commands(), b.administration(), b.shapes(), b.callers(), b.besideBulk(), b.lstmScoring(), b.lstmTraining(), b.verdicts(),
	}
}

func (b *bench) run() {
	if b.Export != "" {
		export(b.Export, starter(), b.scoredPlaces())
		return
	}
	b.start()
	conditions, tables := b.conditions(), b.tables()
	fmt.Println(conditions)
	for _, t := range tables {
		start := time.Now()
		if !b.measure(t) {
			continue
		}
		log.Printf("%s took %.0f s", t.name, time.Since(start).Seconds())
		fmt.Printf("\n%s\n", t.markdown().text())
		if b.Page != "" {
			page := rewrite(string(must(os.ReadFile(b.Page))), conditions, t.markdown(), ratios(tables))
			check(os.WriteFile(b.Page, []byte(page), 0o644))
		}
	}
	if b.runs == 0 {
		check(errors.New("no job matches --only"))
	}
	fmt.Printf("\n%s\n", ratios(tables).text())
}
