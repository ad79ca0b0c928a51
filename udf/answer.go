package udf

import (
	"slices"
	"strconv"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
)

// appendAnswer writes the call's answer in the form that pgtags.answer reads.
func (c *call) appendAnswer(dst []byte) []byte {
	p := c.predictor
	aboutGroup := c.form == sql.FormBestInGroup || c.form == sql.FormGroupScore
	switch {
	case c.form == sql.FormWeek:
		return appendWeek(dst, c.query.Place.Hours)
	case aboutGroup && c.query.Group == "":
		return append(dst, '-')
	case c.answer.UnreadableHours && !c.query.Place.Blank():
		dst = append(dst, '!')
	}
	if c.form == sql.FormBestInGroup {
		if tag, ok := c.knownInGroup(); ok {
			return append(sql.AppendArrayElement(append(dst, '{'), tag), '}')
		}
	}
	switch {
	case c.form == sql.FormGroupScore && (c.answer.GroupScore == 1 || !c.query.Place.Blank()):
		return append(appendScore(append(dst, '{'), c.answer.GroupScore), '}')
	case c.query.Place.Blank():
		return append(dst, '-')
	case c.form == sql.FormEffects:
		return p.appendEffects(dst, c.effects)
	case c.form == sql.FormConflicts:
		var pairs []model.ScoredTag
		for _, conflict := range c.answer.Conflicts {
			pairs = append(pairs, conflict.Known, conflict.Instead)
		}
		return p.appendLiteral(dst, pairs, true)
	}
	return p.appendLiteral(dst, c.answer.Tags, c.form == sql.FormScores)
}

// knownInGroup gives the first of the known tags that is one of the model's in the call's group.
func (c *call) knownInGroup() (string, bool) {
	members, _ := c.predictor.model.Taxonomy().Group(c.query.Group) // useModel has checked it
	for _, tag := range c.query.Known {
		if number, found := slices.BinarySearch(c.predictor.tags, tag); found && slices.Contains(members, int32(number)) {
			return tag, true
		}
	}
	return "", false
}

// appendLiteral writes an array of the tags, each followed by its score if scores is set.
func (p *predictor) appendLiteral(dst []byte, tags []model.ScoredTag, scores bool) []byte {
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
