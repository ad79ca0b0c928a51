package main

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/network"
	"github.com/pgtags/pgtags/model/paper"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

// The vocabulary comes from all the places, but a pass trains on the first few.
const lstmTrainedRows, lstmBatch = 1 << 12, 256

// lstmScoring times the paper's name LSTM and its head. One pass of training is enough for that.
func (b *bench) lstmScoring() table {
	base := sync.OnceValue(func() *model.Model {
		m, _ := b.train(b.scoredPlaces(), train.Options{Architecture: "base", Epochs: 1})
		return m
	})
	fill := func(dir string) { export(dir, base(), b.scoredPlaces()) }
	ours := &job{name: "pgtags", run: func(setting) sample { return b.score(base()) }}
	folded := b.peer("ONNX Runtime, int8 and folded", "lstm", fill, "score_lstm.py folded")
	return table{
		name: "lstm-scoring", heading: "Rows scored a second", columns: scoringColumns,
		jobs:   []*job{ours, b.peer("ONNX Runtime, int8", "lstm", fill, "score_lstm.py stock"), folded},
		ratios: []ratio{atBestBatch.ratio("Speed of scoring the LSTM, over that of the folded ONNX Runtime", ours, folded, goal{least: 2})},
	}
}

// lstmTraining times steps of gradient descent.
func (b *bench) lstmTraining() table {
	task := sync.OnceValue(func() *lstmTask { return newLSTMTask(b.trainedPlaces()) })
	ours := &job{name: "pgtags", run: func(setting) sample {
		pass, rows := task().trainer(), len(task().labels)
		return sample{oneCore: b.rateOn(1, rows, pass), twoCores: b.rateOn(2, rows, pass)}
	}}
	peer := b.peer("PyTorch", "lstm-training", func(dir string) {
		export(dir, starter(), b.read("food/train", 1)) // inputs.py reads some model as it loads.
		task().export(dir)
	}, "train_lstm.py")
	return table{
		name: "lstm-training", heading: "Rows trained a second", columns: []column{onOneCore, onTwoCores}, jobs: []*job{ours, peer},
		ratios: []ratio{onTwoCores.ratio("Speed of training the LSTM on two cores, over PyTorch's", ours, peer, goal{least: 2})},
	}
}

// lstmTask is the paper's best system, and labelled places to train it on.
type lstmTask struct {
	encoder       *paper.Encoder
	places        []*vectorize.Place
	labels        []network.Label
	tags, outputs int
}

func newLSTMTask(examples []model.Example) *lstmTask {
	var task lstmTask
	var tags []string
	for i := range examples {
		task.places, tags = append(task.places, &examples[i].Place), append(tags, examples[i].Tags...)
	}
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	task.tags, task.outputs = len(tags), (len(tags)+quant.Align-1)/quant.Align*quant.Align
	mask := append(make([]float32, task.tags), slices.Repeat([]float32{network.Masked}, task.outputs-task.tags)...)
	for _, e := range examples[:min(len(examples), lstmTrainedRows)] {
		label := network.Label{Mask: mask}
		for _, tag := range e.Tags {
			i, _ := slices.BinarySearch(tags, tag)
			label.Tags = append(label.Tags, int32(i))
		}
		task.labels = append(task.labels, label)
	}
	system, _ := paper.FindSystem("base+s_geo+t_lstm")
	task.encoder = must(paper.LearnEncoder(system, slices.Values(task.places)))
	return &task
}

// trainer gives a pass that starts from strings, where the peer starts from tensors.
func (task *lstmTask) trainer() (pass func()) {
	random := rand.New(rand.NewPCG(0, 0))
	trainer := must(paper.NewTrainer(paper.NewWeights(task.encoder.Shape(), task.outputs, random), lstmBatch, 0.001))
	inputs := make([]paper.Inputs, lstmBatch)
	var scratch vectorize.PaperExtractor
	return func() {
		done := 0
		for labels := range slices.Chunk(task.labels, lstmBatch) {
			for i := range labels {
				task.encoder.Encode(&inputs[i], task.places[done+i], &scratch)
			}
			must(trainer.Step(inputs[:len(labels)], labels, random.Uint64()))
			done += len(labels)
		}
	}
}

// export writes what peers/train_lstm.py reads.
func (task *lstmTask) export(dir string) {
	var names, hours, countries, labels quant.Lists[int32]
	var in paper.Inputs
	var scratch vectorize.PaperExtractor
	for i, label := range task.labels {
		task.encoder.Encode(&in, task.places[i], &scratch)
		appendList(&names, in.Sequences[0])
		appendList(&hours, in.Sequences[1])
		appendList(&countries, in.Features)
		appendList(&labels, label.Tags)
	}
	shape := task.encoder.Shape()
	files := map[string]any{"lstm_sizes.int32": []int32{
		int32(shape.Tokens[0]), int32(shape.Tokens[1]), int32(shape.Features), int32(task.tags),
		paper.EmbeddingWidth, paper.StateWidth, paper.HiddenUnits, lstmBatch,
	}}
	for name, lists := range map[string]quant.Lists[int32]{"names": names, "hours": hours, "countries": countries, "labels": labels} {
		files["lstm_"+name+"_items.int32"], files["lstm_"+name+"_ends.int32"] = lists.Items, lists.Ends
	}
	writeFiles(dir, files)
}
