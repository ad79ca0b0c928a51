package backfill

import (
	"context"
	"encoding/binary"
	"iter"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

var (
	binaryFormat = []int16{pgx.BinaryFormatCode}
	arrayTypes   = map[uint32]uint32{
		pgtype.BoolOID: pgtype.BoolArrayOID, pgtype.Int4OID: pgtype.Int4ArrayOID, pgtype.Float4OID: pgtype.Float4ArrayOID,
		pgtype.Int8OID: pgtype.Int8ArrayOID, pgtype.TextOID: pgtype.TextArrayOID, pgtype.TIDOID: pgtype.TIDArrayOID, pgtype.XIDOID: pgtype.XIDArrayOID,
	}
)

// An array is a parameter in Postgres's binary format. Unlike pgx's codecs, it allocates
// nothing for an element, and reuses its memory.
type array struct {
	data []byte
}

// The header is the dimensions, a flag for NULLs that Postgres ignores, the element type,
// the length and the lower bound.
const typeOffset, lengthOffset = 8, 12

func (a *array) reset(elementType uint32) {
	a.data = a.data[:0]
	for _, field := range []uint32{1, 0, elementType, 0, 1} {
		a.data = binary.BigEndian.AppendUint32(a.data, field)
	}
}

// start begins an element, whose bytes the caller appends. NULL has size -1.
func (a *array) start(size int) {
	binary.BigEndian.PutUint32(a.data[lengthOffset:], uint32(lengthOf(a.data)+1))
	a.data = binary.BigEndian.AppendUint32(a.data, uint32(size))
}

func add[T string | []byte](a *array, element T) {
	a.start(len(element))
	a.data = append(a.data, element...)
}

func (a *array) setTexts(texts []string) {
	a.reset(pgtype.TextOID)
	for _, text := range texts {
		add(a, text)
	}
}

func (a *array) addWord(word uint32) {
	a.start(4)
	a.data = binary.BigEndian.AppendUint32(a.data, word)
}

func (a *array) addBool(value bool) {
	if value {
		add(a, "\x01")
	} else {
		add(a, "\x00")
	}
}

func (a *array) addNull() { a.start(-1) }

// queryArrays runs a statement whose parameters are arrays, and gives binary results.
func (s session) queryArrays(ctx context.Context, statement string, arrays ...*array) *pgconn.Result {
	values, types := make([][]byte, len(arrays)), make([]uint32, len(arrays))
	for i, a := range arrays {
		values[i], types[i] = a.data, arrayTypes[binary.BigEndian.Uint32(a.data[typeOffset:])]
	}
	return s.PgConn().ExecParams(ctx, statement, values, types, binaryFormat, binaryFormat).Read()
}

// dimensionsOf takes an array as Postgres sent it. NULL and '{}' have none.
func dimensionsOf(data []byte) int {
	if data == nil {
		return 0
	}
	return int(binary.BigEndian.Uint32(data))
}

// lengthOf takes an array of at most one dimension.
func lengthOf(data []byte) int {
	if dimensionsOf(data) == 0 {
		return 0
	}
	return int(binary.BigEndian.Uint32(data[lengthOffset:]))
}

// elementsOf takes an array as Postgres sent it. A NULL element is nil.
func elementsOf(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		const bytesPerDimension = 8
		for rest := data[min(lengthOffset+bytesPerDimension*dimensionsOf(data), len(data)):]; len(rest) > 0; {
			var element []byte
			size := int32(binary.BigEndian.Uint32(rest))
			if rest = rest[4:]; size >= 0 {
				element, rest = rest[:size], rest[size:]
			}
			if !yield(element) {
				return
			}
		}
	}
}
