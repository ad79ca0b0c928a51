package modelcache_test

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf/batcher"
	"github.com/pgtags/pgtags/udf/modelcache"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
)

type unclosableScorer struct{ model.Scorer }

func (unclosableScorer) Close() error { panic("cannot close") }

// newCache keeps one stored model. Closing any panics, and the log says which.
func newCache(t *testing.T, log *strings.Builder) *modelcache.Cache {
	cache, err := modelcache.New(modelcache.Config{
		Limit: 1, Logger: slog.New(slog.NewTextHandler(log, nil)),
		Open: func(m *model.Model) (*predict.Predictor, error) {
			return predict.New(m, unclosableScorer{model.NewCPUScorer(m)}, batcher.NewMetrics(nil))
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return cache
}

// ask makes a request while a tiny model is active, sends its file if need be, and names the model that answers.
func ask(t *testing.T, s *modelcache.Session, transaction, active string, since int64) (answering string, parts int) {
	file := proxytest.TinyModel(t, active)
	h := protocol.Header{Name: active, Checksum: fmt.Sprintf("%x", sha256.Sum256(file)), Since: since, Version: uint32(since), Committed: true}
	s.Enter(transaction)
	for {
		p, reply := s.ForRequest(h)
		if p != nil {
			return p.Model.Tags()[0], parts
		}
		if reply.Part == nil {
			t.Fatalf("the reply is %+v", reply.Error)
		}
		sizes := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(file))), uint32(reply.Part.Start))
		s.Receive(h.Checksum + "\x00" + string(sizes) + string(file[reply.Part.Start:min(reply.Part.Start+reply.Part.Bytes, len(file))]))
		parts++
	}
}

func TestTransactionKeepsItsModelAndTheActiveOneOnlyMovesForward(t *testing.T) {
	cache := newCache(t, new(strings.Builder))
	first, second := cache.Join(modelcache.Database{}), cache.Join(modelcache.Database{})
	for i, step := range []struct {
		session             *modelcache.Session
		transaction, active string
		since               int64
		want                string
		downloads           bool
	}{
		{first, "1", "a", 1, "a", true},
		{second, "1", "a", 1, "a", false},
		{first, "1", "b", 2, "a", false},
		{first, "2", "b", 2, "b", true},
		{second, "1", "a", 1, "a", false},
	} {
		if got, parts := ask(t, step.session, step.transaction, step.active, step.since); got != step.want || (parts > 0) != step.downloads {
			t.Errorf("step %d: model %s answers after %d parts", i, got, parts)
		}
	}
	second.Enter("2")
	if _, version := second.Announced(); version != 2 || second.ForStream("").Model.Tags()[0] != "b" {
		t.Errorf("streamed rows get version %d", version)
	}
}

func TestPanicInClosingAModelIsOnlyLogged(t *testing.T) {
	var log strings.Builder
	s := newCache(t, &log).Join(modelcache.Database{})
	ask(t, s, "1", "a", 1)
	proxytest.TinyModel(t, "b")
	synctest.Test(t, func(t *testing.T) {
		ask(t, s, "2", "b", 2)
		synctest.Wait()
	})
	if !strings.Contains(log.String(), `msg="cannot close a model" model=a`) {
		t.Errorf("the log has %q", &log)
	}
}
