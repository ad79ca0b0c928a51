// Command score times pgtags and its peers side by side on one file of places,
// and prints the results as Markdown. See bench/README.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/model"
)

type options struct {
	Places  string        `required:"" type:"existingfile" help:"Places to score; the first 32,768 with a name and tags are used."`
	Train   string        `type:"existingfile" help:"Also time training, on the first 131,072 places of this file."`
	LSTM    string        `name:"lstm" type:"existingfile" help:"Score with this model, from train --arch base, against ONNX Runtime's LSTM."`
	Python  string        `default:"/opt/peers/bin/python" help:"A Python that has the peers."`
	Peers   []string      `default:"onnx-int8,onnx-fp32,pytorch,fasttext" enum:"onnx-int8,onnx-fp32,pytorch,fasttext" help:"The peers to score with."`
	Threads int           `default:"2" help:"The number of threads to compare with one."`
	Time    time.Duration `default:"1s" help:"The least time for each figure."`
	AVX2    bool          `name:"avx2" help:"Limit pgtags and PyTorch to AVX2."`
	Export  string        `type:"path" help:"Only write the peers' scripts and inputs to this directory."`
}

const scoredRows, trainedRows = 1 << 15, 1 << 17

// batchSizes are tried on one thread; the best is then run on several.
var batchSizes = []int{1, 32, 128, 512, 4096}

func main() {
	var o options
	parser := kong.Parse(&o, kong.Description("Time pgtags and its peers side by side."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := o.run(ctx)
	stop()
	parser.FatalIfErrorf(err)
}

func (o *options) run(ctx context.Context) error {
	if o.Threads < 2 {
		return fmt.Errorf("--threads is %d; it must be 2 or more", o.Threads)
	}
	m, err := model.Starter()
	if o.LSTM != "" {
		m, err = loadLSTM(o.LSTM)
		o.Peers = lstmPeers
	}
	if err != nil {
		return err
	}
	examples, err := readExamples(ctx, o.Places, scoredRows)
	if err != nil {
		return err
	}
	if o.Export != "" {
		return export(o.Export, m, examples)
	}
	dir, err := os.MkdirTemp("", "pgtags-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if err := o.compareScoring(ctx, dir, m, examples); err != nil {
		return err
	}
	if o.Train == "" {
		return nil
	}
	if o.LSTM != "" {
		return o.compareLSTMTraining(ctx, dir)
	}
	return o.compareTraining(ctx, dir)
}

func (o *options) compareScoring(ctx context.Context, dir string, m *model.Model, examples []model.Example) error {
	if err := export(dir, m, examples); err != nil {
		return err
	}
	ours, err := o.timeScoring(m, examples)
	if err != nil {
		return err
	}
	results := []scoring{ours}
	for _, peer := range o.Peers {
		result, err := o.timePeerScoring(ctx, dir, peer)
		if err != nil {
			return err
		}
		results = append(results, result)
	}
	printScoring(m.Network(), len(examples), o.Threads, results)
	return nil
}

func (o *options) compareTraining(ctx context.Context, dir string) error {
	examples, err := readExamples(ctx, o.Train, trainedRows)
	if err != nil {
		return err
	}
	m, ours, err := o.timeTraining(ctx, examples)
	if err != nil {
		return err
	}
	if err := export(dir, m, examples); err != nil {
		return err
	}
	peer, err := o.timePeerTraining(ctx, dir, ours.One.Batch)
	if err != nil {
		return err
	}
	printTraining(shape(m.Network()), len(examples), o.Threads, append([]training{ours}, peer...)...)
	return nil
}

// readExamples reads up to limit places that have a name.
func readExamples(ctx context.Context, path string, limit int) ([]model.Example, error) {
	examples, err := rig.ReadExamples(ctx, path, rig.Selection{Limit: limit})
	if err != nil {
		return nil, err
	}
	if largest := batchSizes[len(batchSizes)-1]; len(examples) < largest {
		return nil, fmt.Errorf("%s has %d places with a name and tags; the largest batch needs %d", path, len(examples), largest)
	}
	return examples, nil
}
