package trainer

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/pgtags/pgtags/internal/panics"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf"
)

// A request goes to the child first. Its rows follow, and then an empty one.
type request struct {
	Options udf.TrainingOptions
	Columns []string
	From    []byte
}

// An event comes from the child: a notice, or at last the model or the reason why there is none.
type event struct {
	Notice, Failure   string
	File, Description []byte
}

// InChild trains in a process of low priority: this program, given arguments that lead to
// [Serve]. In the proxy's own process, training would compete with sessions for every core,
// and end them all if it ran out of memory.
func InChild(arguments ...string) udf.Trainer {
	return func(ctx context.Context, job udf.TrainingJob) ([]byte, json.RawMessage, error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		child, in, out, err := start(ctx, arguments)
		if err != nil {
			return nil, nil, udf.SystemError(fmt.Errorf("start the training process: %w", err))
		}
		go func() {
			err := panics.Catch(func() error { return feed(in, job) })
			if panicked, ok := errors.AsType[*panics.Error](err); ok {
				err = udf.SystemError(errors.New("feed the training process: " + panicked.Summary()))
			}
			if err != nil {
				cancel(err)
			}
		}()
		var last event
		events := gob.NewDecoder(out)
		for events.Decode(&last) == nil && last.Notice != "" {
			job.Notify(last.Notice)
			last = event{}
		}
		exit := child.Wait()
		switch {
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case last.Failure != "":
			return nil, nil, errors.New(last.Failure)
		case last.File == nil:
			return nil, nil, udf.SystemError(fmt.Errorf("the training process died, perhaps for lack of memory: %w", cmp.Or(exit, io.EOF)))
		}
		return last.File, last.Description, nil
	}
}

func start(ctx context.Context, arguments []string) (child *exec.Cmd, in io.Writer, out io.Reader, err error) {
	// Unlike the program's path, this outlasts an upgrade.
	program := "/proc/self/exe"
	if _, err := os.Stat(program); err != nil {
		program, err = os.Executable()
		if err != nil {
			return nil, nil, nil, err
		}
	}
	child = exec.CommandContext(ctx, program, arguments...)
	child.Args[0], child.Stderr = os.Args[0], os.Stderr
	in, err = child.StdinPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	out, err = child.StdoutPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	return child, in, out, startInBackground(child)
}

// feed gives no error if the child stops reading, since its last event will say why.
func feed(in io.Writer, job udf.TrainingJob) (err error) {
	first := request{Options: job.TrainingOptions, Columns: job.Columns}
	if job.From != nil {
		first.From, err = job.From.MarshalBinary()
		if err != nil {
			return err
		}
	}
	buffer := bufio.NewWriter(in)
	encoder := gob.NewEncoder(buffer)
	for open := encoder.Encode(first) == nil; open; {
		row, err := job.NextRow()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		open = encoder.Encode(row) == nil && row != nil
	}
	_ = buffer.Flush()
	return nil
}

// Serve is the child's side of [InChild]. It stops if the parent goes.
func Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, events := gob.NewDecoder(in), gob.NewEncoder(out)
	var first request
	if err := rows.Decode(&first); err != nil {
		return fmt.Errorf("read the proxy's request: %w", err)
	}
	job := udf.TrainingJob{
		TrainingOptions: first.Options,
		Columns:         first.Columns,
		Notify:          func(notice string) { _ = events.Encode(event{Notice: notice}) }, // only a parent that is gone refuses it
		NextRow: func() (row []string, err error) {
			if err := rows.Decode(&row); err != nil {
				return nil, errors.New("the proxy has gone")
			}
			if len(row) > 0 {
				return row, nil
			}
			go func() {
				_, _ = io.Copy(io.Discard, in)
				cancel()
			}()
			return nil, io.EOF
		},
	}
	var last event
	var err error
	if first.From != nil {
		job.From, err = model.Parse(first.From)
	}
	if err == nil {
		last.File, last.Description, err = Train(ctx, job)
	}
	if err != nil {
		last = event{Failure: err.Error()}
	}
	return events.Encode(last)
}
