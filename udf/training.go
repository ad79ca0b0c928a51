package udf

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf/protocol"
)

// The first byte of a request of protocol.KindTraining.
const (
	beginTraining = 'b' // with the options
	trainingRows  = 'r'
	awaitModel    = 'w'
)

const (
	pieceBytes = 360 << 10
	// slotTimeout is how long a training waits for a slot, so that a cancelled one has time to free its own.
	slotTimeout = 2 * time.Second
)

// A Trainer makes a model for pgtags.train. It gives the model's file, and the description
// that pgtags.store_model takes. Its error's text goes to the client.
type Trainer func(context.Context, TrainingJob) (file []byte, description json.RawMessage, err error)

// SystemError marks a Trainer's error as one that the call's arguments and rows did not cause.
func SystemError(err error) error {
	return protocol.NewError(pgerrcode.SystemError, err.Error(), "See the proxy's log.")
}

// TrainingOptions are the arguments of pgtags.train. NULL is the zero value.
type TrainingOptions struct {
	Query        string `json:"query"`
	FromName     string `json:"-"`
	Architecture string `json:"architecture"`
	Epochs       int    `json:"epochs"`
	Seed         int64  `json:"seed"`
	// Tree has the parents of each category of a table's junction.
	Tree map[string][]string `json:"tree"`
}

// A TrainingJob is one call of pgtags.train.
type TrainingJob struct {
	TrainingOptions
	// From is the model called FromName, if that is not blank.
	From *model.Model
	// Columns names the query's columns. NextRow gives their values, with "" for NULL, in a
	// slice that it reuses, and io.EOF after the last row.
	Columns []string
	NextRow func() ([]string, error)
	// Notify sends the client a NOTICE.
	Notify func(string)
}

// A training runs beside its session, which feeds it rows and then polls for the model. The
// backend sleeps between polls, so a cancel reaches it as usual, and the end of the statement
// stops the training. It keeps its slot until then, since it holds the model's file.
type training struct {
	stop context.CancelFunc
	// batches is nil once it has been closed.
	batches chan<- string

	mu      sync.Mutex
	notices []string

	// The rest belongs to the session once done is closed.
	done        chan struct{}
	unsent      []byte
	description json.RawMessage
	err         error
}

// train takes a step of pgtags.train.
func (s *session) train(ctx context.Context, h protocol.Header, step byte, body string) protocol.Reply {
	t := s.training
	switch {
	case step == beginTraining:
		return s.beginTraining(ctx, h, body)
	case t == nil:
	case step == trainingRows && t.batches != nil:
		select {
		case t.batches <- body:
		case <-t.done:
		}
		return s.trainingStatus()
	case step == awaitModel:
		if t.batches != nil {
			close(t.batches)
			t.batches = nil
		}
		return s.trainingStatus()
	}
	return protocol.Reply{Error: protocol.ErrMalformed}
}

func (s *session) beginTraining(ctx context.Context, h protocol.Header, options string) protocol.Reply {
	s.stopTraining()
	job := TrainingJob{TrainingOptions: TrainingOptions{FromName: h.Wanted}}
	if json.Unmarshal([]byte(options), &job.TrainingOptions) != nil {
		return protocol.Reply{Error: protocol.ErrMalformed}
	}
	if h.Wanted != "" {
		p, instead := s.models.ForRequest(h)
		if p == nil {
			return instead
		}
		job.From = p.Model
	}
	e := s.engine
	select {
	case e.trainingSlots <- struct{}{}:
	case <-time.After(slotTimeout):
		return protocol.Reply{Error: protocol.NewError(
			pgerrcode.ConfigurationLimitExceeded, "the pgtags proxy is already training "+counted(cap(e.trainingSlots), "model", "models"),
			"Try again later. The proxy's --max-trainings sets the limit.",
		)}
	}
	e.metrics.trainings.Inc()

	batches := make(chan string)
	t := &training{batches: batches, done: make(chan struct{})}
	ctx, t.stop = context.WithCancel(ctx)
	s.training, job.Notify = t, t.notify
	go func() {
		t.run(ctx, e.train, job, &rowFeed{ctx: ctx, batches: batches, maxRows: e.maxTrainingRows})
		<-ctx.Done()
		e.metrics.trainings.Dec()
		<-e.trainingSlots
	}()
	return protocol.Reply{}
}

func (t *training) run(ctx context.Context, train Trainer, job TrainingJob, feed *rowFeed) {
	defer close(t.done)
	defer func() {
		if cause := recover(); cause != nil {
			t.err = SystemError(fmt.Errorf("training panicked: %v", cause))
		}
	}()
	job.NextRow = feed.next
	job.Columns, t.err = feed.columns()
	if t.err == nil {
		t.unsent, t.description, t.err = train(ctx, job)
	}
}

func (t *training) notify(notice string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notices = append(t.notices, notice)
}

// trainingStatus gives the notices so far, and once training is done its error or the next piece of the model.
func (s *session) trainingStatus() protocol.Reply {
	t, status := s.training, protocol.Reply{}
	select {
	case <-t.done:
		if t.err != nil {
			s.stopTraining()
			return protocol.Reply{Error: protocol.AsError(t.err, pgerrcode.DataException, "No model was stored.").Hiding("pgtags.train failed")}
		}
		n := min(len(t.unsent), pieceBytes)
		status.Piece, t.unsent = t.unsent[:n], t.unsent[n:]
		if len(t.unsent) == 0 {
			status.Description = t.description
			s.stopTraining()
		}
	default:
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	status.Notices, t.notices = t.notices, nil
	return status
}

// stopTraining does not block.
func (s *session) stopTraining() {
	if s.training != nil {
		s.training.stop()
		s.training = nil
	}
}
