package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/train"
)

// These are rows a second. The peers print them as JSON.
const (
	bestBatch figure = "best batch"
	oneCore   figure = "one core"
	twoCores  figure = "two cores"
)

// batchSizes are tried on one core. They are also in peers/timing.py.
var batchSizes = []int{1, 32, 128, 512, 4096}

func batchOf(size int) figure { return figure(fmt.Sprint("batch ", size)) }

var starter = sync.OnceValue(func() *model.Model { return must(model.Starter()) })

func (b *bench) scoredPlaces() []model.Example  { return b.read("world/dev", min(b.Rows, 1<<15)) }
func (b *bench) trainedPlaces() []model.Example { return b.read("food/train", min(b.Rows, 1<<17)) }

// rateOn repeats a pass over some rows for half a second. On one core it counts CPU time, which other programs disturb less.
func (b *bench) rateOn(cores, rows int, pass func()) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	runtime.GC()
	s := b.timeFor(500*time.Millisecond, rows, pass)
	if cores == 1 {
		return float64(rows) / s[allCPU]
	}
	return float64(rows) / s[wall]
}

// peer gives a job that runs a script of peers/ in a folder, once that has been filled.
func (b *bench) peer(name, folder string, fill func(dir string), line string) *job {
	return &job{name: name, run: func(setting) (s sample) {
		var output strings.Builder
		command := b.command(near, python(), strings.Fields(line)...)
		command.Dir, command.Stdout = filepath.Join(b.dir, folder), &output
		b.prepare(folder, func() { fill(command.Dir) })
		run(command)
		check(json.Unmarshal([]byte(output.String()), &s))
		return s
	}}
}

func rates(title string, f figure) column { return column{title: title, figure: f, format: number} }

var (
	atBestBatch, onOneCore, onTwoCores = rates("Best batch", bestBatch), rates("One core", oneCore), rates("Two cores", twoCores)
	scoringColumns                     = []column{rates("Batch of 1", batchOf(1)), rates("Of 32", batchOf(32)), rates("Of 4,096", batchOf(4096)), atBestBatch, onTwoCores}
)

func (b *bench) scoring() table {
	fill := func(dir string) { export(dir, starter(), b.scoredPlaces()) }
	ours := &job{name: "pgtags", run: func(setting) sample { return b.score(starter()) }}
	onnx := b.peer("ONNX Runtime, int8", "scoring", fill, "score_onnx.py")
	repeat(ours, onnx)
	return table{
		name: "scoring", heading: "Rows a second", columns: scoringColumns,
		jobs:   []*job{ours, onnx, b.peer("PyTorch, fp32", "scoring", fill, "score_pytorch.py"), b.peer("fastText", "scoring", fill, "score_fasttext.py")},
		ratios: []ratio{atBestBatch.ratio("Speed of scoring, over that of ONNX Runtime int8", ours, onnx, goal{least: 2.5})},
	}
}

// score times the whole path from strings to the tags that pass the default threshold.
func (b *bench) score(m *model.Model) sample {
	scorer := model.NewScorer(m, cpu.NewBackend(m.Network(), cpu.Supported()[0]))
	var queries []model.Query
	for _, e := range b.scoredPlaces() {
		queries = append(queries, model.Query{Place: e.Place, Threshold: 0.5, TopK: -1})
	}
	answers := make([]model.Answer, len(queries))
	check(scorer.Score(queries, answers)) // This warms it up.
	inBatches := func(cores, size int) float64 {
		return b.rateOn(cores, len(queries), func() {
			for batch := range slices.Chunk(queries, size) {
				check(scorer.Score(batch, answers))
			}
		})
	}
	s := sample{twoCores: inBatches(2, slices.Max(batchSizes))}
	for _, size := range batchSizes {
		s[batchOf(size)] = inBatches(1, size)
		s[bestBatch] = max(s[bestBatch], s[batchOf(size)])
	}
	return s
}

// train gives the size of its batches too.
func (b *bench) train(examples []model.Example, options train.Options) (m *model.Model, batch int) {
	options.Progress = func(p train.Progress) {
		if batch == 0 {
			batch = p.Done
		}
	}
	m = must(train.Train(b.ctx, func(yield func(model.Example, error) bool) {
		for _, e := range examples {
			if !yield(e, nil) {
				return
			}
		}
	}, options))
	return m, batch
}

// training times all of train.Train, from strings to the quantised model.
func (b *bench) training() table {
	var m *model.Model
	var batch int
	ours := &job{name: "pgtags", run: func(setting) sample {
		examples, s := b.trainedPlaces(), sample{}
		for cores, f := range []figure{oneCore, twoCores} {
			s[f] = b.rateOn(cores+1, 1, func() { m, batch = b.train(examples, train.Options{}) })
			s[f] *= float64(m.Info().Examples * m.Info().Epochs)
		}
		return s
	}}
	fill := func(dir string) {
		if m == nil {
			m, batch = b.train(b.trainedPlaces(), train.Options{})
		}
		export(dir, m, b.trainedPlaces())
		writeFiles(dir, map[string]any{"batch.int32": int32(batch)})
	}
	custom := b.peer("PyTorch, with a custom update", "training", fill, "train_pytorch.py custom")
	return table{
		name: "training", heading: "Rows a second", columns: []column{onOneCore, onTwoCores},
		jobs: []*job{ours, custom, b.peer("PyTorch, stock", "training", fill, "train_pytorch.py stock")},
		ratios: []ratio{
			onOneCore.ratio("Speed of training on one core, over the custom PyTorch's", ours, custom, goal{least: 2}),
			onTwoCores.ratio("Speed of training on two cores, over the custom PyTorch's", ours, custom, goal{least: 2}),
			{"Speed of training on two cores, over that on one", cell{ours, onTwoCores}, cell{ours, onOneCore}, goal{least: 1.8}},
		},
	}
}
