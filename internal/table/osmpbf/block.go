package osmpbf

import "google.golang.org/protobuf/encoding/protowire"

// What a string of a block means as a key. An element is wanted if its keys have both.
const (
	isName = 1 << iota
	isChosen
)

// A block is a few thousand elements and the strings that they share.
type block struct {
	keys                              map[string]bool
	strings                           []string
	meanings                          []uint8
	groups                            [][]byte
	granularity, latOffset, lonOffset int64

	pairs []uint64 // the current element's keys and values, as indexes into strings
}

func (b *block) decode(data []byte) error {
	const stringsField, groupField, granularityField, latOffsetField, lonOffsetField = 1, 2, 17, 19, 20
	b.strings, b.meanings, b.groups = b.strings[:0], b.meanings[:0], b.groups[:0]
	b.granularity, b.latOffset, b.lonOffset = 100, 0, 0
	m := message{rest: data}
	for m.next() {
		switch m.number {
		case stringsField:
			if err := b.decodeStrings(m.bytes); err != nil {
				return err
			}
		case groupField:
			b.groups = append(b.groups, m.bytes)
		case granularityField:
			b.granularity = int64(m.value)
		case latOffsetField:
			b.latOffset = int64(m.value)
		case lonOffsetField:
			b.lonOffset = int64(m.value)
		}
	}
	return m.err()
}

// decodeStrings cuts the strings from one copy, so that they outlive the block's buffer.
func (b *block) decodeStrings(data []byte) error {
	all, m := string(data), message{rest: data}
	for m.next() {
		end := len(data) - len(m.rest)
		text, meaning := all[end-len(m.bytes):end], uint8(0)
		if text == "name" {
			meaning = isName
		} else if b.keys[text] {
			meaning = isChosen
		}
		b.strings, b.meanings = append(b.strings, text), append(b.meanings, meaning)
	}
	return m.err()
}

// A point is in ten-millionths of a degree, as OpenStreetMap keeps them.
type point struct{ lat, lon int32 }

func (b *block) point(lat, lon int64) point {
	const nanodegrees, limit = 100, 2e9 // a point far out of range must not wrap into it
	return point{
		int32(min(max((b.latOffset+b.granularity*lat)/nanodegrees, -limit), limit)),
		int32(min(max((b.lonOffset+b.granularity*lon)/nanodegrees, -limit), limit)),
	}
}

// A record is an element as the file has it. Its tags are in the block's pairs.
type record struct {
	kind        Kind
	id          int64
	at          point  // of a node
	members     packed // a way's nodes, or a relation's members
	memberKinds packed
	lats, lons  packed // of a way's nodes, in the files that repeat them there
}

// each calls visit for the block's elements of the given kinds, and returns which kinds it has.
func (b *block) each(wanted Kind, visit func(*record) error) (present Kind, err error) {
	kindOfField := [...]Kind{1: Node, 2: Node, 3: Way, 4: Relation}
	const denseField = 2
	var r record
	for _, group := range b.groups {
		m := message{rest: group}
		for err == nil && m.next() {
			if int(m.number) >= len(kindOfField) {
				continue
			}
			r = record{kind: kindOfField[m.number]}
			present |= r.kind
			switch {
			case wanted&r.kind == 0:
			case m.number == denseField:
				err = b.eachDenseNode(m.bytes, &r, visit)
			default:
				err = b.decodeRecord(m.bytes, &r)
				if err == nil {
					err = visit(&r)
				}
			}
		}
		if m.broken {
			return 0, errMalformed
		}
	}
	return present, err
}

// Nodes, ways and relations share these field numbers, but not their meanings from 8 on.
const idField, keysField, valuesField, lastField = 1, 2, 3, 10

func (b *block) decodeRecord(data []byte, r *record) error {
	var lists [lastField + 1]packed
	var numbers [lastField + 1]uint64
	m := message{rest: data}
	for m.next() {
		if m.number <= lastField {
			lists[m.number].rest, numbers[m.number] = m.bytes, m.value
		}
	}
	r.id = int64(numbers[idField])
	switch r.kind {
	case Node:
		r.id = protowire.DecodeZigZag(numbers[idField])
		r.at = b.point(protowire.DecodeZigZag(numbers[8]), protowire.DecodeZigZag(numbers[9]))
	case Way:
		r.members, r.lats, r.lons = lists[8], lists[9], lists[10]
	case Relation:
		r.members, r.memberKinds = lists[9], lists[10]
	}
	keys, values := &lists[keysField], &lists[valuesField]
	for b.pairs = b.pairs[:0]; keys.more(); {
		b.pairs = append(b.pairs, keys.next(), values.next())
	}
	if m.broken {
		return errMalformed
	}
	return check(keys, values)
}

func (b *block) eachDenseNode(data []byte, r *record, visit func(*record) error) error {
	var lists [lastField + 1]packed
	m := message{rest: data}
	for m.next() {
		if m.number <= lastField {
			lists[m.number].rest = m.bytes
		}
	}
	ids, lats, lons, pairs := &lists[idField], &lists[8], &lists[9], &lists[10]
	for ids.more() && !m.broken {
		r.id, r.at = ids.nextSum(), b.point(lats.nextSum(), lons.nextSum())
		for b.pairs = b.pairs[:0]; pairs.more(); {
			key := pairs.next()
			if key == 0 {
				break
			}
			b.pairs = append(b.pairs, key, pairs.next())
		}
		if err := check(ids, lats, lons, pairs); err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return m.err()
}

// wantedTags appends the current element's tags if it has a name and a chosen key.
func (b *block) wantedTags(dst []Tag) ([]Tag, error) {
	meanings, size := uint8(0), 0
	for i, index := range b.pairs {
		if index >= uint64(len(b.strings)) {
			return nil, errMalformed
		}
		size += len(b.strings[index])
		if i%2 == 0 {
			meanings |= b.meanings[index]
		}
	}
	if size > maxTagBytes {
		return nil, errTooManyTags
	}
	for i := 0; meanings == isName|isChosen && i < len(b.pairs); i += 2 {
		dst = append(dst, Tag{b.strings[b.pairs[i]], b.strings[b.pairs[i+1]]})
	}
	return dst, nil
}
