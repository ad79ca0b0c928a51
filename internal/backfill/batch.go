package backfill

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
)

// maxInputBytes is the proxy's default limit on an argument.
const maxInputBytes = 16384

// A batch reads and scores one chunk after another, in the same memory.
type batch struct {
	*plan
	// rowsRead counts a range's rows, wanted or not. If the range has more, rest is the last key read.
	rowsRead, unreadableHours int
	rest                      *string
	changes                   []change
	rejects                   []Reject
	// missed has the keys of rows that changed while they were being read.
	missed []string

	text      []byte
	known     []string
	found     []found
	queries   []model.Query
	answers   []model.Answer
	foundKeys array
	// unwritable is looked up for each chunk, since people may add categories.
	unwritable []bool
}

// A found row is one that the filter wants. Its spans are in the batch's text and known.
type found struct {
	version
	key, name, hours, culture, known span
	position
	// inputs is a hash of all that the model reads, but for the tags.
	inputs    [8]byte
	proposals []proposal
	// osmValues has the value of each of pgtags.osm_keys, in a place of OpenStreetMap.
	osmValues []*string
}

type span struct{ from, to int }

// The columns of a read. The inputs are in the order of inputRoles.
const (
	insideField = iota
	wantedField
	keyField
	tidField
	xminField
	hashField
	tagsField
	osmField
	nameField
	hoursField
	cultureField
	latField
	lonField
	// The geometry comes last. It has no limit of size, and is not kept.
)

func (b *batch) selectList(inside string) string {
	items := []string{inside, b.filter(), "pgtags_key", "ctid", "pgtags_version", "pgtags_hash", "pgtags_tags", "pgtags_values"}
	// An input may be part of the key, and ORDER BY would take its output column.
	for _, role := range inputRoles {
		input := b.input(role)
		if role == table.Geometry && b.storage.Kind == osmKind { // most rows are buildings and roads without a name
			input = fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s END", b.input(table.Name), input)
		}
		items = append(items, input+" AS pgtags_"+role.String())
	}
	return "SELECT " + strings.Join(items, ", ")
}

// readRange reads the keys in (after, through], or as many as fit in a chunk and one more.
func (b *batch) readRange(ctx context.Context, s session, after *string, through string) error {
	limit := b.options.ChunkRows + 1
	statement := b.selectList(b.compareKey("<=", "$2")) + b.inKeyOrder(after) + " LIMIT " + strconv.Itoa(limit)
	bounds := [][]byte{nil, []byte(through)}
	if after != nil {
		bounds[0] = []byte(*after)
	}
	return b.read(ctx, s, s.PgConn().ExecParams(ctx, statement, bounds, nil, nil, binaryFormat), limit)
}

func (b *batch) readKeys(ctx context.Context, s session, keys *array) error {
	err := b.read(ctx, s, s.PgConn().ExecParams(ctx, b.selectList("true")+b.from("")+b.withKeys(), [][]byte{keys.data}, nil, binaryFormat, binaryFormat), 0)
	if !b.watches {
		b.rowsRead, b.unreadableHours = 0, 0 // they were counted with their range
	}
	return err
}

func (b *batch) read(ctx context.Context, s session, result *pgconn.ResultReader, limit int) error {
	b.rowsRead, b.unreadableHours, b.rest, b.missed = 0, 0, nil, nil
	b.changes, b.rejects, b.text, b.known, b.found = b.changes[:0], b.rejects[:0], b.text[:0], b.known[:0], b.found[:0]
	for result.NextRow() {
		values := result.Values()
		if values[insideField][0] == 0 {
			continue
		}
		if b.rowsRead++; b.rowsRead == limit {
			b.rest = new(string(values[keyField]))
		}
		if values[wantedField][0] == 0 || b.storage.Kind == osmKind && values[osmField] == nil {
			continue
		}
		if err := b.keep(values, result.FieldDescriptions()); err != nil {
			b.reject(string(values[keyField]), err.Error())
		}
	}
	if _, err := result.Close(); err != nil {
		return fmt.Errorf("read %s: %w", b.label, err)
	}
	return b.score(ctx, s)
}

func (b *batch) reject(key, reason string) { b.rejects = append(b.rejects, Reject{key, reason}) }

// keep copies a row out of the connection's buffer.
func (b *batch) keep(values [][]byte, fields []pgconn.FieldDescription) (err error) {
	for field := nameField; field <= lonField; field++ {
		if len(values[field]) > maxInputBytes {
			return fmt.Errorf("%s is longer than %d bytes", inputRoles[field-nameField], maxInputBytes)
		}
	}
	tags := values[tagsField]
	if dimensions := dimensionsOf(tags); dimensions > 1 && b.storage.Kind == jsonbKind {
		return errors.New("the tags are not a list of strings")
	} else if dimensions > 1 {
		return fmt.Errorf("the tags have %d dimensions, not one", dimensions)
	}
	row := found{version: version{tuple: readTuple(values[tidField], values[xminField]), wasNull: tags == nil}, inputs: [8]byte(values[hashField])}
	if row.position, err = readPosition(values[latField:], fields[latField:]); err != nil {
		return err
	}
	row.key, row.name = b.keepText(values[keyField]), b.keepText(values[nameField])
	if b.storage.Kind == osmKind {
		if row.osmValues = readOSMValues(values[osmField]); len(row.osmValues) == 0 {
			row.name = span{} // it is no place, so it only loses its stale guesses
		}
	}
	row.hours, row.culture = b.keepText(values[hoursField]), b.keepText(values[cultureField])
	row.known.from = len(b.known)
	for tag := range elementsOf(tags) {
		row.tagCount++
		b.known = append(b.known, b.knownName(tag))
	}
	row.known.to = len(b.known)
	b.found = append(b.found, row)
	return nil
}

func (b *batch) keepText(text []byte) span {
	b.text = append(b.text, text...)
	return span{len(b.text) - len(text), len(b.text)}
}
