// Package predict answers calls from a model, and writes the answers as Postgres would.
package predict

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/batcher"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/vectorize"
)

// A Predictor is an open model. It is safe for concurrent use.
type Predictor struct {
	Model *model.Model

	scorer  model.Scorer
	batcher *batcher.Batcher
	tags    []string
	// elements are the tags as array literals spell them.
	elements [][]byte
	// tagBytes is the mean length of a tag.
	tagBytes int
	// similar holds the []model.ScoredTag of each tag that SimilarTags has been called with.
	similar sync.Map
	// originals holds the pgencoding.Originals of each encoding that has been met.
	originals sync.Map
}

// New takes ownership of the scorer. It scores one place, to check it and to load the borders and the model's tables.
func New(m *model.Model, scorer model.Scorer, metrics *batcher.Metrics) (*Predictor, error) {
	first := model.Query{Place: vectorize.Place{Name: "pgtags", HasPosition: true}}
	if err := scorer.Score([]model.Query{first}, make([]model.Answer, 1)); err != nil {
		scorer.Close()
		return nil, fmt.Errorf("try the model: %w", err)
	}
	p := &Predictor{Model: m, scorer: scorer, batcher: batcher.New(scorer, metrics), tags: m.Tags()}
	for _, tag := range p.tags {
		p.elements = append(p.elements, sql.AppendArrayElement(nil, tag))
		p.tagBytes += len(tag)
	}
	p.tagBytes /= max(len(p.tags), 1)
	return p, nil
}

// Device says where the model runs.
func (p *Predictor) Device() string { return p.scorer.Device() }

// Close frees the model's device. Answers stay right afterwards.
func (p *Predictor) Close() { p.scorer.Close() }

// Scorer scores through the batcher.
func (p *Predictor) Scorer(ctx context.Context) model.Scorer { return p.batcher.Scorer(ctx) }

// Original gives the model's own spelling of a tag, a group or a culture. A database spells it
// differently if its encoding lacks one of the letters.
func (p *Predictor) Original(name string, encoding *pgencoding.Encoding) string {
	if encoding == nil {
		return name
	}
	originals, ok := p.originals.Load(encoding)
	if !ok {
		originals, _ = p.originals.LoadOrStore(encoding, encoding.Originals(slices.Concat(p.tags, p.Model.Taxonomy().Groups(), p.Model.OwnCultures().Names())))
	}
	return originals.(pgencoding.Originals).Of(name)
}

// ResolveCulture gives the error that a call must raise if the model does not take its culture.
func (p *Predictor) ResolveCulture(place *vectorize.Place, encoding *pgencoding.Encoding) *protocol.Error {
	place.CultureText = p.Original(place.CultureText, encoding)
	if unknown, ok := errors.AsType[*vectorize.InputError](p.Model.OwnCultures().Resolve(place)); ok {
		return protocol.InvalidArgument("lat, lon or culture", unknown.Message, unknown.Hint)
	}
	return nil
}

// SimilarTags keeps its answers, since each takes thousands of scorings and a model has few tags.
func (p *Predictor) SimilarTags(ctx context.Context, tag string) ([]model.ScoredTag, error) {
	kept, _ := p.similar.Load(tag)
	if related, ok := kept.([]model.ScoredTag); ok {
		return related, nil
	}
	related, err := insight.SimilarTags(p.Model, p.Scorer(ctx), tag)
	if err == nil {
		p.similar.Store(strings.Clone(tag), related)
	}
	return related, err
}
