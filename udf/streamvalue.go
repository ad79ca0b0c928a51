package udf

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/predict"
)

// binaryArrayHeader is what precedes the element of a one-element array.
const binaryArrayHeader = 24

// A columnType is the type and format of a streamed column.
type columnType uint8

const (
	scalarText columnType = iota // the same in text and binary
	textArray
	binaryArray
)

// unwrapArray gives the element of a value that looks like an array of one element, or else the value itself.
// It gives nil for a value that is too short to be a streamed one.
func unwrapArray(value []byte) ([]byte, columnType) {
	switch {
	case len(value) <= binaryArrayHeader:
		return nil, scalarText
	case value[0] == '{':
		return value[1 : len(value)-1], textArray
	case value[0] == 0:
		return value[binaryArrayHeader:], binaryArray
	}
	return value, scalarText
}

// appendValue writes what the call's function would have returned: the known tags as given, and
// then those of the answer. It gives nil for NULL.
func (t columnType) appendValue(dst []byte, c *predict.Call, encoding *pgencoding.Encoding) []byte {
	added := c.Answer.Tags
	if c.Query.Place.Blank() {
		if c.Known == "" {
			return nil
		}
		added = nil
	}
	if t == scalarText {
		if len(added) == 0 {
			return nil
		}
		return append(dst, encoding.SpellString(c.Tag(added[0]))...)
	}
	elements := func(yield func(string, bool) bool) {
		for tag, present := range sql.ArrayElements(c.Known) {
			if !yield(tag, present) {
				return
			}
		}
		for _, tag := range added {
			if !yield(encoding.SpellString(c.Tag(tag)), true) {
				return
			}
		}
	}
	if t == textArray {
		return appendTextArray(dst, elements)
	}
	return appendBinaryArray(dst, elements)
}

func appendTextArray(dst []byte, elements iter.Seq2[string, bool]) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for element, present := range elements {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if present {
			dst = sql.AppendArrayElement(dst, element)
		} else {
			dst = append(dst, "NULL"...)
		}
	}
	return append(dst, '}')
}

func appendBinaryArray(dst []byte, elements iter.Seq2[string, bool]) []byte {
	var count, hasNulls uint32
	for _, present := range elements {
		count++
		if !present {
			hasNulls = 1
		}
	}
	const lowerBound = 1
	dimensions := min(count, 1)
	header := [...]uint32{dimensions, hasNulls, pgtype.TextOID, count, lowerBound}
	for _, field := range header[:3+2*dimensions] {
		dst = binary.BigEndian.AppendUint32(dst, field)
	}
	for element, present := range elements {
		if present {
			dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(element))), element...)
		} else {
			dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
		}
	}
	return dst
}
