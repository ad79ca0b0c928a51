// Package peer has the other ways to tag a table that the benchmarks compare with: fastText
// in a tuned script, and in PL/Python.
package peer

import (
	"context"
	_ "embed" // for the peers' code
	"flag"
	"fmt"
	"path/filepath"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/sql"
)

var (
	//go:embed script.py
	script string
	//go:embed function.sql
	function string
)

// Line is what fastText reads of a row of table places: the name, and a cell of five degrees.
const Line = `translate(name, E'\t\n\r\\', '') || ' ' || concat(floor(lat / 5), '_', floor(lon / 5))`

const mostTrainingRows = 50_000

// A Peer is a fastText model on a Bed.
type Peer struct {
	Bed    *rig.Bed
	Python string
}

// PythonFlag defines --python.
func (p *Peer) PythonFlag() {
	flag.StringVar(&p.Python, "python", "/opt/peers/bin/python", "a Python that has fastText")
}

// Train replaces table places. The model learns from what pgtags predicts, so that both write much the same.
func (p *Peer) Train(ctx context.Context, rows int) error {
	if err := p.Bed.MakePlaces(ctx, rig.Places{Rows: min(rows, mostTrainingRows)}); err != nil {
		return err
	}
	if err := rig.Run(p.Bed.Command(ctx, p.Bed.Binary, "backfill", "places")); err != nil {
		return err
	}
	return rig.Run(p.Bed.Command(ctx, p.command("train")...))
}

// Export is the command that prints each name of table places with its tags.
func (p *Peer) Export() []string { return p.command("export") }

// Tag is the command that exports table places, scores it and imports the tags.
func (p *Peer) Tag() []string { return p.command("tag") }

// CreateFunction makes fasttext_tags(line), in PL/Python.
func (p *Peer) CreateFunction(ctx context.Context) error {
	_, err := p.Bed.Conn.Exec(ctx, fmt.Sprintf(function, sql.QuoteLiteral(p.model())))
	return err
}

func (p *Peer) model() string { return filepath.Join(p.Bed.Dir, "peer.bin") }

func (p *Peer) command(action string) []string {
	return []string{p.Python, "-c", script, action, p.model(), p.Bed.Server.Program("psql"), Line}
}
