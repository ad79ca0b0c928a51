package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

type predictCommand struct {
	modelFlag
	deviceFlag
	Threshold float64 `default:"0.5" help:"The lowest score that a tag needs."`
	File      string  `arg:"" help:"Places as CSV or TSV, plain or gzipped; - is standard input."`
}

// Validate is called by kong.
func (c *predictCommand) Validate() error {
	if c.Threshold >= 0 && c.Threshold <= 1 {
		return nil
	}
	return fmt.Errorf("--threshold must be from 0 to 1, not %v", c.Threshold)
}

func (c *predictCommand) Run(ctx context.Context, streams Streams) error {
	loaded, err := c.load()
	if err != nil {
		return err
	}
	scorer, err := c.scorer(loaded, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer scorer.Close()

	stages, ctx := errgroup.WithContext(ctx)
	in := newInputs(streams)
	defer in.close()
	in.meter.visible = in.meter.visible && !isTerminal(streams.Out) // the rows would run through the bar
	rows, progress, err := in.openFile(ctx, c.File)
	if err != nil {
		return err
	}
	header := append(appendFields(nil, rows.Header()), "predicted\n"...)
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
			readErr = b.fill(rows, c.Threshold)
			if read <- b; readErr != nil {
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
			progress.show(in.meter, "predicting", writer.rows)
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
	return nil
}

const (
	batchRows  = 4096
	batchBytes = 1 << 20
)

// A batch is a run of rows on its way from the input to the output.
type batch struct {
	text    []byte // the rows as CSV, each ending in the comma before its prediction
	rows    []batchRow
	queries []model.Query // one for each row with a name
	answers [batchRows]model.Answer
}

type batchRow struct {
	end   int // in text
	blank bool
}

func (b *batch) fill(rows *table.Reader, threshold float64) error {
	b.text, b.rows, b.queries = b.text[:0], b.rows[:0], b.queries[:0]
	for len(b.rows) < batchRows && len(b.text) < batchBytes {
		row, err := rows.Next()
		if err != nil {
			return err
		}
		blank := row.Place.Blank()
		b.text = appendFields(b.text, row.Fields)
		b.rows = append(b.rows, batchRow{end: len(b.text), blank: blank})
		if !blank {
			b.queries = append(b.queries, model.Query{Place: row.Place, Threshold: threshold, TopK: -1})
		}
	}
	return nil
}

func appendFields(dst []byte, fields []string) []byte {
	for _, field := range fields {
		dst = append(table.AppendField(dst, field), ',')
	}
	return dst
}

type predictionWriter struct {
	out                   io.Writer
	tags                  []string
	rows, unreadableHours int

	names         []string
	array, output []byte
}

func (w *predictionWriter) write(b *batch) error {
	w.output = w.output[:0]
	start, answers := 0, b.answers[:]
	for _, row := range b.rows {
		w.output = append(w.output, b.text[start:row.end]...)
		if !row.blank {
			w.appendAnswer(&answers[0])
			answers = answers[1:]
		}
		w.output = append(w.output, '\n')
		start = row.end
	}
	w.rows += len(b.rows)
	_, err := w.out.Write(w.output)
	return err
}

func (w *predictionWriter) appendAnswer(answer *model.Answer) {
	w.names = w.names[:0]
	for _, tag := range answer.Tags {
		w.names = append(w.names, w.tags[tag.Tag])
	}
	w.array = sql.AppendTextArray(w.array[:0], w.names)
	w.output = table.AppendField(w.output, w.array)
	if answer.UnreadableHours {
		w.unreadableHours++
	}
}
