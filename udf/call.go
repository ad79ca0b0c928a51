package udf

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/insight"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/vectorize"
)

// A sqlError is for the catalog function to raise.
type sqlError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *sqlError) Error() string { return e.Message }

// asSQLError gives an error the code and the hint, unless it has its own.
func asSQLError(err error, code, hint string) *sqlError {
	if own, ok := errors.AsType[*sqlError](err); ok {
		return own
	}
	return &sqlError{code, err.Error(), hint}
}

var errMalformed = &sqlError{
	Code:    pgerrcode.ProtocolViolation,
	Message: "the pgtags proxy cannot read this call",
	Hint:    `Schema pgtags may be of another version than the proxy. Run "pgtags migrate up" on this database.`,
}

// A call holds the checked arguments of one call of a catalog function.
type call struct {
	query model.Query
	model string
	form  sql.Form
	// packed is the bytes that it was read from.
	packed string
	// invalid is what the call must raise in place of an answer.
	invalid *sqlError

	predictor *predictor
	// A workload sets the rest.
	answer  *model.Answer
	effects []insight.Effect
}

// unpack reads the first call from the output of pgtags.pack. The call refers to packed.
func unpack(packed string, maxArgumentBytes int) (c call, rest string, ok bool) {
	fields := fieldReader{rest: packed}
	name, hours, culture := fields.text(), fields.text(), fields.text()
	lat, hasLat := fields.float()
	lon, hasLon := fields.float()
	threshold, hasThreshold := fields.float()
	topK, hasTopK := fields.nullable(4)
	c.model = strings.Trim(fields.text(), " ")
	known, group := fields.text(), fields.text()
	c.form = sql.Form(fields.number(1))
	if fields.short {
		return call{}, "", false
	}
	c.packed = packed[:len(packed)-len(fields.rest)]

	c.query = model.Query{Known: sql.AppendArrayElements(nil, known), Group: strings.TrimSpace(group), Threshold: model.DefaultThreshold, TopK: -1}
	switch c.form {
	case sql.FormBestInGroup:
		c.query.Threshold = 0
	case sql.FormConflicts:
		c.query.Kind = model.Conflicts
	}
	if hasThreshold {
		c.query.Threshold = threshold
	}
	if hasTopK {
		c.query.TopK = int(int32(topK))
	}
	var err error
	c.query.Place, err = vectorize.NewPlace(name, hours, pointerIf(&lat, hasLat), pointerIf(&lon, hasLon), culture)
	switch invalid, _ := errors.AsType[*vectorize.InputError](err); {
	case len(name) > maxArgumentBytes:
		c.invalid = tooLong("name", maxArgumentBytes)
	case len(hours) > maxArgumentBytes:
		c.invalid = tooLong("hours", maxArgumentBytes)
	case len(known) > maxKnownBytes:
		c.invalid = &sqlError{pgerrcode.StringDataRightTruncationDataException, "known is longer than 1 MB", "Check that it is the right column."}
	case invalid != nil:
		c.invalid = &sqlError{pgerrcode.InvalidParameterValue, invalid.Message, invalid.Hint}
	case !(0 <= c.query.Threshold && c.query.Threshold <= 1):
		c.invalid = &sqlError{
			pgerrcode.InvalidParameterValue, fmt.Sprintf("threshold %v is out of range", threshold),
			"Give a score from 0 to 1.",
		}
	case hasTopK && c.query.TopK < 0:
		c.invalid = &sqlError{
			pgerrcode.InvalidParameterValue, fmt.Sprintf("top_k %d is negative", c.query.TopK),
			"Give the most tags that you want, or NULL for no limit.",
		}
	}
	return c, fields.rest, true
}

// useModel gives a call its model, against which it checks the group.
func (c *call) useModel(p *predictor, encoding *pgencoding.Encoding) {
	c.predictor = p
	if c.invalid != nil {
		return
	}
	for i, tag := range c.query.Known {
		c.query.Known[i] = p.original(tag, encoding)
	}
	if c.query.Group == "" {
		return
	}
	c.query.Group = p.original(c.query.Group, encoding)
	if _, err := p.model.Taxonomy().Group(c.query.Group); err != nil {
		c.invalid = &sqlError{pgerrcode.InvalidParameterValue, err.Error(), "pgtags.tag_groups lists each model's groups."}
	}
}

func tooLong(argument string, limit int) *sqlError {
	return &sqlError{
		pgerrcode.StringDataRightTruncationDataException, fmt.Sprintf("%s is longer than %d bytes", argument, limit),
		"Check that it is the right column. The proxy's --max-argument-bytes sets the limit.",
	}
}

func pointerIf(value *float64, present bool) *float64 {
	if !present {
		return nil
	}
	return value
}

// A fieldReader gives zero values once it has run short.
type fieldReader struct {
	rest  string
	short bool
}

func (r *fieldReader) text() string {
	text, rest, found := strings.Cut(r.rest, "\x00")
	r.rest, r.short = rest, r.short || !found
	return text
}

func (r *fieldReader) bytes(size int) string {
	if len(r.rest) < size {
		r.short = true
		return ""
	}
	field := r.rest[:size]
	r.rest = r.rest[size:]
	return field
}

// number reads a big-endian integer of size bytes.
func (r *fieldReader) number(size int) uint64 {
	var value uint64
	for _, b := range []byte(r.bytes(size)) {
		value = value<<8 | uint64(b)
	}
	return value
}

func (r *fieldReader) nullable(size int) (value uint64, present bool) {
	if r.number(1) == 0 {
		return 0, false
	}
	return r.number(size), true
}

func (r *fieldReader) float() (value float64, present bool) {
	bits, present := r.nullable(8)
	return math.Float64frombits(bits), present
}
