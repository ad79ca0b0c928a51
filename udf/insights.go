package udf

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/udf/predict"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/vectorize"
)

// The first byte of a request of protocol.KindFunction.
const (
	similarTags  = 's'
	translateTag = 't'
)

type scoreRow struct {
	Tag   string  `json:"tag"`
	Score float32 `json:"score"`
}

// insight answers one of the functions about tags.
func (s *session) insight(ctx context.Context, p *predict.Predictor, function byte, arguments string) protocol.Reply {
	fields := protocol.Fields{Rest: arguments}
	tag := p.Original(fields.Text(), s.encoding)
	var cultures [2]string
	for i := 0; function == translateTag && i < len(cultures); i++ {
		cultures[i] = p.Original(fields.Text(), s.encoding)
	}
	switch {
	case fields.Short:
	case strings.TrimSpace(tag) == "":
		return protocol.Reply{}
	case function == similarTags:
		related, err := p.SimilarTags(ctx, tag)
		return s.scoreRows(p, related, err)
	case function == translateTag:
		related, err := insight.TranslateTag(p.Model, p.Scorer(ctx), tag, cultures[0], cultures[1])
		return s.scoreRows(p, related, err)
	}
	return protocol.Reply{Error: protocol.ErrMalformed}
}

func (s *session) scoreRows(p *predict.Predictor, tags []model.ScoredTag, err error) protocol.Reply {
	switch input, invalid := errors.AsType[*vectorize.InputError](err); {
	case invalid:
		return protocol.Reply{Error: protocol.InvalidArgument("culture", input.Message, input.Hint)}
	case errors.Is(err, insight.ErrUnknownTag):
		return protocol.Reply{Error: protocol.InvalidArgument("tag", err.Error(), "pgtags.tags lists each model's tags. Letter case matters.")}
	case errors.Is(err, insight.ErrUnknownCulture):
		return protocol.Reply{Error: protocol.InvalidArgument("culture", err.Error(), "Train on places of that culture, or give NULL for no culture in particular.")}
	case errors.Is(err, insight.ErrNoTypicalWords):
		return protocol.Reply{Error: protocol.NewError(pgerrcode.FeatureNotSupported, err.Error(), "The argument model names another model.")}
	case err != nil:
		return s.engine.modelFailed(err)
	}
	rows := make([]scoreRow, len(tags))
	for i, tag := range tags {
		rows[i] = scoreRow{p.Model.Tags()[tag.Tag], tag.Score}
	}
	return protocol.Reply{Rows: rows}
}
