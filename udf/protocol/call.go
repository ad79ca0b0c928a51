package protocol

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize"
)

// These bound the limit on a text argument. The functions stream texts up to the smaller size without
// asking the proxy, and the larger keeps a call within the 1 MB that they allow.
const (
	SmallestArgumentLimit = 1 << 10
	LargestArgumentLimit  = 64 << 10
)

// A Call holds the checked arguments of one call of a catalog function. pgtags.pack writes them as:
//
//	name, hours, culture  texts
//	lat, lon              each a float8, in which all bits set is NULL
//	known                 a text, which is an array literal
//	threshold             a byte 0 for NULL, or a byte 1 and a float8
//	top_k                 the same, with an int4
//	model, tag_group      texts
//	answer_kind           a byte
type Call struct {
	Query      model.Query
	Model      string
	AnswerKind sql.AnswerKind
	// Known is the array literal, or "" for NULL.
	Known string
	// Packed is the bytes that it was read from.
	Packed string
	// Invalid is what the call must raise in place of an answer.
	Invalid *Error
}

// Unpack reads the first of some packed calls. The call refers to packed.
func Unpack(packed string, maxArgumentBytes int) (c Call, rest string, ok bool) {
	f := Fields{Rest: packed}
	name, hours, culture := f.Text(), f.Text(), f.Text()
	lat, hasLat := f.coordinate()
	lon, hasLon := f.coordinate()
	c.Known = f.Text()
	threshold, hasThreshold := f.float()
	topK, hasTopK := f.nullable(4)
	c.Model = strings.Trim(f.Text(), " ")
	group := f.Text()
	c.AnswerKind = sql.AnswerKind(f.Number(1))
	if f.Short {
		return Call{}, "", false
	}
	c.Packed = packed[:len(packed)-len(f.Rest)]

	c.Query = model.Query{Known: sql.AppendArrayElements(nil, c.Known), Group: strings.TrimSpace(group), Threshold: model.DefaultThreshold, TopK: -1}
	switch c.AnswerKind {
	case sql.AnswerBestInGroup:
		c.Query.Threshold = 0
	case sql.AnswerConflicts:
		c.Query.Kind = model.Conflicts
	}
	if hasThreshold {
		c.Query.Threshold = threshold
	}
	if hasTopK {
		c.Query.TopK = int(int32(topK))
	}
	var err error
	c.Query.Place, err = vectorize.NewPlace(name, hours, pointerIf(&lat, hasLat), pointerIf(&lon, hasLon), culture)
	invalid, _ := errors.AsType[*vectorize.InputError](err)
	switch {
	case len(name) > maxArgumentBytes:
		c.Invalid = tooLong("name", maxArgumentBytes)
	case c.AnswerKind != sql.AnswerWeek && isGeometry(hours):
		c.Invalid = InvalidArgument("hours", "hours holds a geometry", GeometryHint)
	case len(hours) > maxArgumentBytes:
		c.Invalid = tooLong("hours", maxArgumentBytes)
	case invalid != nil:
		c.Invalid = InvalidArgument("lat, lon or culture", invalid.Message, invalid.Hint)
	case !(0 <= c.Query.Threshold && c.Query.Threshold <= 1):
		c.Invalid = InvalidArgument("threshold", fmt.Sprintf("threshold %v is out of range", threshold), "Give a score from 0 to 1.")
	case hasTopK && c.Query.TopK < 0:
		c.Invalid = InvalidArgument("top_k", fmt.Sprintf("top_k %d is negative", c.Query.TopK), "Give the most tags that you want, or NULL for no limit.")
	}
	return c, f.Rest, true
}

// GeometryHint is for a call that gives a PostGIS value to a function that takes none.
const GeometryHint = "For a PostGIS value, call complete_tags_at(geom, name, hours), or likewise tag_scores_at or best_tag_at. " +
	"Give the other functions lat => pgtags.lat(geom), lon => pgtags.lon(geom)."

var startOfGeometry = regexp.MustCompile(`^010[1-9A-F]0000[02468ACE]0[0-9A-F]{8}`)

// isGeometry recognises the mistake complete_tags(name, geom), in which PostGIS silently casts the
// geometry to text. Hours that are written as ones and zeros do not count.
func isGeometry(hours string) bool {
	return strings.HasPrefix(hours, "010") && startOfGeometry.MatchString(hours) && strings.Trim(hours, "01") != ""
}

// InvalidArgument makes an error whose message and hint may have the argument's value.
func InvalidArgument(argument, message, hint string) *Error {
	return NewError(pgerrcode.InvalidParameterValue, message, hint).Hiding("a call's " + argument + " is invalid")
}

func tooLong(argument string, limit int) *Error {
	return NewError(pgerrcode.StringDataRightTruncationDataException, fmt.Sprintf("%s is longer than %d bytes", argument, limit),
		"Check that it is the right column. The proxy's --max-argument-bytes sets the limit.")
}

func pointerIf(value *float64, present bool) *float64 {
	if !present {
		return nil
	}
	return value
}
