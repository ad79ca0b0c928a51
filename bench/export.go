package main

import (
	"embed"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/vectorize/geo"
)

//go:embed peers/*.py peers/*.sql
var peers embed.FS

// recorder keeps the feature rows that pass through a back end, and the best tags that come out.
type recorder struct {
	quant.Backend
	name, context    quant.Lists[int32]
	bestTags, logits []int32
}

func (r *recorder) Run(batch *quant.Batch) error {
	if err := r.Backend.Run(batch); err != nil {
		return err
	}
	for i := range batch.Len() {
		appendList(&r.name, batch.Name.At(i))
		appendList(&r.context, batch.Context.At(i))
		best := batch.Winners.At(i)[0]
		r.bestTags, r.logits = append(r.bestTags, best.Tag), append(r.logits, best.Logit)
	}
	return nil
}

func appendList(lists *quant.Lists[int32], items []int32) {
	lists.Items = append(lists.Items, items...)
	lists.End()
}

// export writes the scripts and all that peers/inputs.py reads.
func export(dir string, m *model.Model, examples []model.Example) {
	n := m.Network()
	r := &recorder{Backend: cpu.NewBackend(n, cpu.Supported()[0])}
	scorer, answer := model.NewScorer(m, r), make([]model.Answer, 1)
	var labels quant.Lists[int32]
	var lines strings.Builder
	for _, e := range examples {
		check(scorer.Score([]model.Query{{Place: e.Place, TopK: 1}}, answer))
		for _, tag := range e.Tags {
			if i, known := slices.BinarySearch(m.Tags(), tag); known {
				labels.Items = append(labels.Items, int32(i))
			}
		}
		labels.End()
		words := strings.Fields(strings.ToLower(e.Place.Name))
		if e.Place.HasPosition {
			words = append(words, geo.Locate(e.Place.Lat, e.Place.Lon).String())
		}
		fmt.Fprintln(&lines, strings.Join(words, " "))
	}

	files := map[string]any{
		"constants.int32":   []int32{int32(n.Name.Width), int32(n.Context.Width), int32(n.Tags), quant.Shift, quant.InputZero, quant.LogitUnit},
		"best_tags.int32":   r.bestTags,
		"best_logits.int32": r.logits,
		"lines.txt":         []byte(lines.String()),
	}
	for name, lists := range map[string]quant.Lists[int32]{"name": r.name, "context": r.context, "labels": labels} {
		files[name+"_items.int32"], files[name+"_ends.int32"] = lists.Items, lists.Ends
	}
	for name, e := range map[string]quant.Embedding{"name": n.Name, "context": n.Context} {
		files[name+"_table.int8"], files[name+"_multipliers.int32"] = e.Table, e.Multipliers
	}
	addLayer(files, "hidden", &n.Hidden)
	addLayer(files, "output", &n.Output)
	if n.Paper != nil {
		l := &n.Paper.LSTMs[0]
		files["lstm_constants.int32"] = []int32{quant.StateUnit, quant.GateUnit}
		files["lstm_table.int8"], files["lstm_multipliers.int16"] = l.Table, l.TableMultipliers
		addLayer(files, "recurrent", &l.Recurrent)
	}
	writeFiles(dir, files)
}

func addLayer(files map[string]any, name string, l *quant.Layer) {
	files[name+"_weights.int8"], files[name+"_biases.int32"], files[name+"_multipliers.int32"] = l.Weights, l.Biases, l.Multipliers
}

// writeFiles writes slices of numbers in the machine's byte order, beside the scripts.
func writeFiles(dir string, files map[string]any) {
	for _, path := range must(fs.Glob(peers, "peers/*.py")) {
		files[filepath.Base(path)] = must(peers.ReadFile(path))
	}
	check(os.MkdirAll(dir, 0o755))
	for name, values := range files {
		check(os.WriteFile(filepath.Join(dir, name), must(binary.Append(nil, binary.NativeEndian, values)), 0o644))
	}
}
