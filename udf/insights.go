package udf

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize/geo"
	"github.com/pgtags/pgtags/vectorize/hours"
)

// The first byte of a request of kindFunction.
const (
	similarTags  = 's'
	translateTag = 't'
)

type scoreRow struct {
	Tag   string  `json:"tag"`
	Score float32 `json:"score"`
}

// insight answers one of the functions about tags.
func (s *session) insight(p *predictor, function byte, arguments string) reply {
	fields := fieldReader{rest: arguments}
	tag := p.original(fields.text(), s.encoding())
	var cultures [2]geo.Country
	for i := 0; function == translateTag && i < len(cultures); i++ {
		var err error
		cultures[i], err = geo.ParseCulture(fields.text())
		if unknown, ok := errors.AsType[*geo.CultureError](err); ok {
			return reply{sqlError: &sqlError{pgerrcode.InvalidParameterValue, unknown.Error(), unknown.Hint}}
		}
	}
	switch {
	case fields.short:
	case strings.TrimSpace(tag) == "":
		return reply{}
	case function == similarTags:
		related, err := p.similarTags(tag)
		return s.scoreRows(p, related, err)
	case function == translateTag:
		related, err := insight.TranslateTag(p.model, p.batcher.scorer, tag, cultures[0], cultures[1])
		return s.scoreRows(p, related, err)
	}
	return reply{sqlError: errMalformed}
}

func (s *session) scoreRows(p *predictor, tags []model.ScoredTag, err error) reply {
	switch {
	case errors.Is(err, insight.ErrUnknownTag):
		return reply{sqlError: &sqlError{pgerrcode.InvalidParameterValue, err.Error(), "pgtags.tags lists each model's tags. Letter case matters."}}
	case errors.Is(err, insight.ErrUnknownCulture):
		return reply{sqlError: &sqlError{pgerrcode.InvalidParameterValue, err.Error(), "Train on places from that country, or give NULL for no culture in particular."}}
	case errors.Is(err, insight.ErrNoTypicalWords):
		return reply{sqlError: &sqlError{pgerrcode.FeatureNotSupported, err.Error(), "The argument model names another model."}}
	case err != nil:
		return s.engine.modelFailed(err)
	}
	rows := make([]scoreRow, len(tags))
	for i, tag := range tags {
		rows[i] = scoreRow{p.tags[tag.Tag], tag.Score}
	}
	return reply{Rows: rows}
}

// similarTags keeps its answers, since each takes thousands of scorings and a model has few tags.
func (p *predictor) similarTags(tag string) ([]model.ScoredTag, error) {
	kept, _ := p.similar.Load(tag)
	if related, ok := kept.([]model.ScoredTag); ok {
		return related, nil
	}
	related, err := insight.SimilarTags(p.model, p.batcher.scorer, tag)
	if err == nil {
		p.similar.Store(strings.Clone(tag), related)
	}
	return related, err
}

// explain finds the effects of the calls that ask for them.
func explain(ctx context.Context, calls []call) error {
	for i := range calls {
		c := &calls[i]
		if c.form != sql.FormEffects {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		if c.effects, err = insight.Explain(c.predictor.batcher.scorer, c.query.Place, c.query.Known...); err != nil {
			return err
		}
	}
	return nil
}

// appendEffects writes the array that explain_tags reads. Every tag has the same pieces.
func (p *predictor) appendEffects(dst []byte, effects []insight.Effect) []byte {
	pieces := 0
	for pieces < len(effects) && effects[pieces].Tag == effects[0].Tag {
		pieces++
	}
	dst = strconv.AppendInt(append(dst, '{'), int64(1+2*pieces), 10)
	for _, e := range effects[:pieces] {
		dst = append(append(dst, ','), e.Input...)
		dst = sql.AppendArrayElement(append(dst, ','), e.Piece)
	}
	for i, e := range effects {
		if i%pieces == 0 {
			dst = append(append(dst, ','), p.elements[e.Tag]...)
		}
		dst = appendScore(append(dst, ','), e.Effect)
	}
	return append(dst, '}')
}

// appendWeek writes the answer that pgtags.parse_hours reads.
func appendWeek(dst []byte, text string) []byte {
	var week hours.Week
	if !hours.Parse(text, &week) {
		return append(dst, '-')
	}
	return append(sql.AppendArrayElement(append(dst, '{'), week.String()), '}')
}
