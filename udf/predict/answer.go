package predict

import (
	"slices"
	"strconv"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize/hours"
)

// AppendAnswer writes the call's answer in the form that pgtags.answer reads.
func (c *Call) AppendAnswer(dst []byte) []byte {
	p := c.predictor
	aboutGroup := c.AnswerKind == sql.AnswerBestInGroup || c.AnswerKind == sql.AnswerGroupScore
	switch {
	case c.AnswerKind == sql.AnswerWeek:
		return appendWeek(dst, c.Query.Place.Hours)
	case aboutGroup && c.Query.Group == "":
		return append(dst, '-')
	case c.Answer.UnreadableHours && !c.Query.Place.Blank():
		dst = append(dst, '!')
	}
	if c.AnswerKind == sql.AnswerBestInGroup {
		if tag, ok := c.knownInGroup(); ok {
			return append(sql.AppendArrayElement(append(dst, '{'), tag), '}')
		}
	}
	switch {
	case c.AnswerKind == sql.AnswerGroupScore && (c.Answer.GroupScore == 1 || !c.Query.Place.Blank()):
		return append(appendScore(append(dst, '{'), c.Answer.GroupScore), '}')
	case c.Query.Place.Blank():
		return append(dst, '-')
	case c.AnswerKind == sql.AnswerEffects:
		return p.appendEffects(dst, c.effects)
	case c.AnswerKind == sql.AnswerConflicts:
		var pairs []model.ScoredTag
		for _, conflict := range c.Answer.Conflicts {
			pairs = append(pairs, conflict.Known, conflict.Instead)
		}
		return p.appendLiteral(dst, pairs, true)
	}
	return p.appendLiteral(dst, c.Answer.Tags, c.AnswerKind == sql.AnswerScores)
}

// knownInGroup gives a known tag that is one of the model's in the call's group. All of those are equally sure,
// so it takes the first in the vocabulary, and of that the first spelling, whatever order they were given in.
func (c *Call) knownInGroup() (best string, ok bool) {
	var bestNumber int32
	members, _ := c.predictor.Model.Taxonomy().Group(c.Query.Group) // Add has checked it
	for _, tag := range c.Query.Known {
		number, found := c.predictor.Model.KnownNumber(tag)
		if found && slices.Contains(members, number) && (!ok || number < bestNumber || number == bestNumber && tag < best) {
			best, bestNumber, ok = tag, number, true
		}
	}
	return best, ok
}

// Tag names one of the tags of the call's answer.
func (c *Call) Tag(scored model.ScoredTag) string { return c.predictor.tags[scored.Tag] }

// appendLiteral writes an array of the tags, each followed by its score if scores is set.
func (p *Predictor) appendLiteral(dst []byte, tags []model.ScoredTag, scores bool) []byte {
	dst = append(dst, '{')
	for i, tag := range tags {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, p.elements[tag.Tag]...)
		if scores {
			dst = appendScore(append(dst, ','), tag.Score)
		}
	}
	return append(dst, '}')
}

func appendScore(dst []byte, score float32) []byte {
	return strconv.AppendFloat(dst, float64(score), 'g', -1, 32)
}

// appendEffects writes the array that explain_tags reads. Every tag has the same pieces.
func (p *Predictor) appendEffects(dst []byte, effects []insight.Effect) []byte {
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
