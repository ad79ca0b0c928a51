package backfill

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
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

	text    []byte
	known   []string
	found   []found
	queries []model.Query
	answers []model.Answer
}

// A change is a version of a row, and the tags that it lacks.
type change struct {
	key string
	version
	added   []model.ScoredTag
	outcome outcome
}

// A version is what a write must know of the row that was read.
type version struct {
	tid      [6]byte
	xmin     uint32
	tagCount int
	wasNull  bool
}

// A found row is one that the filter wants. Its spans are in the batch's text and known.
type found struct {
	version
	key, name, hours, culture, known span
	position
}

type span struct{ from, to int }

// The columns of a read. The inputs are in the order of inputRoles.
const (
	insideField = iota
	wantedField
	keyField
	tidField
	xminField
	tagsField
	nameField
	hoursField
	cultureField
	latField
	lonField
	// The geometry comes last. It has no limit of size, and is not kept.
)

func (b *batch) selectList(inside string) string {
	items := []string{inside, b.filter(), b.keyText(), "ctid", "xmin", quote(b.tags.Name) + "::text[]"}
	// An input may be part of the key, and ORDER BY would take its output column.
	for _, role := range inputRoles {
		items = append(items, b.input(role)+" AS pgtags_"+role.String())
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
	return b.read(s.PgConn().ExecParams(ctx, statement, bounds, nil, nil, binaryFormat), limit)
}

func (b *batch) readKeys(ctx context.Context, s session, keys *array) error {
	err := b.read(s.PgConn().ExecParams(ctx, b.selectList("true")+b.withKeys(), [][]byte{keys.data}, nil, binaryFormat, binaryFormat), 0)
	b.rowsRead, b.unreadableHours = 0, 0 // they were counted with their range
	return err
}

func (b *batch) read(result *pgconn.ResultReader, limit int) error {
	b.rowsRead, b.unreadableHours, b.rest = 0, 0, nil
	b.changes, b.rejects, b.text, b.known, b.found = b.changes[:0], b.rejects[:0], b.text[:0], b.known[:0], b.found[:0]
	for result.NextRow() {
		values := result.Values()
		if values[insideField][0] == 0 {
			continue
		}
		if b.rowsRead++; b.rowsRead == limit {
			b.rest = new(string(values[keyField]))
		}
		if values[wantedField][0] == 0 {
			continue
		}
		if err := b.keep(values, result.FieldDescriptions()); err != nil {
			b.reject(string(values[keyField]), err.Error())
		}
	}
	if _, err := result.Close(); err != nil {
		return fmt.Errorf("read %s: %w", b.label, err)
	}
	return b.score()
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
	if dimensions := dimensionsOf(tags); dimensions > 1 {
		return fmt.Errorf("the tags have %d dimensions, not one", dimensions)
	}
	row := found{version: version{tid: [6]byte(values[tidField]), xmin: binary.BigEndian.Uint32(values[xminField]), wasNull: tags == nil}}
	if row.position, err = readPosition(values[latField:], fields[latField:]); err != nil {
		return err
	}
	row.key, row.name = b.keepText(values[keyField]), b.keepText(values[nameField])
	row.hours, row.culture = b.keepText(values[hoursField]), b.keepText(values[cultureField])
	row.known.from = len(b.known)
	for tag := range elementsOf(tags) {
		row.tagCount++
		name, found := b.knownNames[string(tag)]
		if !found {
			name = string(tag) // it may differ only in letter case
		}
		b.known = append(b.known, name)
	}
	row.known.to = len(b.known)
	b.found = append(b.found, row)
	return nil
}

func (b *batch) keepText(text []byte) span {
	b.text = append(b.text, text...)
	return span{len(b.text) - len(text), len(b.text)}
}

// score works out the changes that complete_tags(..., known => tags) would make.
func (b *batch) score() error {
	all := string(b.text)
	text := func(s span) string { return all[s.from:s.to] }
	asked := b.found[:0]
	b.queries = b.queries[:0]
	for i := range b.found {
		row := &b.found[i]
		place, err := vectorize.NewPlace(text(row.name), text(row.hours), row.lat.pointer(), row.lon.pointer(), text(row.culture))
		if err == nil {
			err = b.cultures.Resolve(&place)
		}
		if err != nil {
			b.reject(text(row.key), err.Error())
		} else if !place.Blank() {
			asked = append(asked, *row)
			known := b.known[row.known.from:row.known.to]
			b.queries = append(b.queries, model.Query{Place: place, Known: known, Threshold: b.options.Threshold, TopK: b.options.TopK})
		}
	}
	b.answers = append(b.answers, make([]model.Answer, max(len(asked)-len(b.answers), 0))...)
	if err := b.scorer.Score(b.queries, b.answers[:len(asked)]); err != nil {
		return err
	}
	for i := range asked {
		row, answer := &asked[i], &b.answers[i]
		if answer.UnreadableHours {
			b.unreadableHours++
		}
		if len(answer.Tags) > 0 || row.wasNull {
			b.changes = append(b.changes, change{key: text(row.key), version: row.version, added: answer.Tags})
		}
	}
	return nil
}
