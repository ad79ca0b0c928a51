package cli

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/pgtags/pgtags/internal/table"
)

type predictCommand struct {
	modelFlag
	deviceFlag
	fileFlags
	Threshold float64  `default:"0.5" help:"The lowest score that a tag needs."`
	Known     bool     `help:"Complete the tags that each row has: the model reads them, and they lead the predicted ones."`
	Verbatim  bool     `help:"Put no apostrophe before cells that a spreadsheet would run as formulas."`
	Files     []string `arg:"" name:"file" sep:"none" help:"${places}"`
}

// Validate is called by kong.
func (c *predictCommand) Validate() error { return checkThreshold(c.Threshold, 0) }

func (c *predictCommand) Run(ctx context.Context, streams Streams) error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	scorer, err := c.scorer(loaded)
	if err != nil {
		return err
	}
	defer scorer.Close()

	stages, ctx := errgroup.WithContext(ctx)
	in := newInputs(streams)
	defer in.close()
	in.cultures = loaded.OwnCultures()
	in.meter.visible = in.meter.visible && !isTerminal(streams.Out) // the rows would run through the bar
	in.options = c.options()
	rows, err := in.openFile(ctx, c.Files...)
	if err != nil {
		return err
	}
	if c.Known {
		if err := rows.RequireTags(); err != nil {
			return err
		}
	}
	echo := newRowEcho(rows.Header(), c.Verbatim)
	header := append(echo.append(nil, rows.Header()), table.PredictedColumn+"\n"...)
	if _, err := streams.Out.Write(header); err != nil {
		return err
	}

	// Three batches go round, so each stage can work on one and memory stays flat.
	const batches = 3
	empty, read, scored := make(chan *batch, batches), make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		empty <- &batch{}
	}
	var readErr error // does not stop the stages, so that every row before a bad one is written
	stages.Go(func() error {
		defer close(read)
		for b := range empty {
			readErr = b.fill(rows, echo, c.Threshold, c.Known)
			read <- b
			if readErr != nil {
				break
			}
		}
		return nil
	})
	stages.Go(func() error {
		defer close(scored)
		for b := range read {
			if err := scorer.Score(b.queries, b.answers[:len(b.queries)]); err != nil {
				return err
			}
			scored <- b
		}
		return nil
	})
	writer := predictionWriter{out: streams.Out, tags: loaded.Tags()}
	stages.Go(func() error {
		defer close(empty)
		for b := range scored {
			if err := writer.write(b); err != nil {
				return err
			}
			in.meter.showReading(rows, "predicting", writer.rows)
			empty <- b
		}
		return nil
	})
	if err := stages.Wait(); err != nil {
		return err
	}
	if !errors.Is(readErr, io.EOF) {
		return readErr
	}
	in.meter.clear()
	warnOfUnreadableHours(streams.Err, writer.unreadableHours)
	if echo.formulas > 0 {
		in.meter.printf("pgtags: warning: put an apostrophe before %s that a spreadsheet would run; for COPY, pass --verbatim\n", countOf(echo.formulas, "cell"))
	}
	return nil
}
