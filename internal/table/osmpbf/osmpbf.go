// Package osmpbf finds named elements, with their positions, in OpenStreetMap's PBF format
// (https://wiki.openstreetmap.org/wiki/PBF_Format).
//
// A way lists its nodes and a relation its ways, but a file has them the other way round. Keeping
// every node would take gigabytes, so the file is read in passes, which keep only the nodes
// of the wanted elements. The usual library, paulmach/osm, needs zlib's headers wherever cgo is on.
package osmpbf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/pgtags/pgtags/internal/table/geometry"
)

// Kind is the type of an element. Kinds are bits, so that they also make sets.
type Kind uint8

// The kinds.
const (
	Node Kind = 1 << iota
	Way
	Relation
)

func (k Kind) String() string { return [...]string{Node: "node", Way: "way", Relation: "relation"}[k] }

// Tag is a key and its value.
type Tag struct{ Key, Value string }

// Element is a node, a way or a multipolygon.
type Element struct {
	Kind Kind
	ID   int64
	Tags []Tag
	Box  geometry.Box // around those of its nodes that the file has
}

// Get returns the value of a key, or "".
func (e *Element) Get(key string) string {
	for _, tag := range e.Tags {
		if tag.Key == key {
			return tag.Value
		}
	}
	return ""
}

// BlockError is a failure in the block that starts at a byte.
type BlockError struct {
	Offset int64
	Err    error
}

func (e *BlockError) Error() string { return fmt.Sprintf("byte %d: %v", e.Offset, e.Err) }
func (e *BlockError) Unwrap() error { return e.Err }

// ProgressTotal is what Progress counts up to.
const ProgressTotal = 1000

// Extract is a file and what to find in it.
type Extract struct {
	Input    io.ReaderAt
	Size     int64
	Keys     map[string]bool // an element must have one of these, and a name
	Progress func(done int64)
}

const maxTagBytes = 4 << 20

var (
	errTooManyTags = fmt.Errorf("the tags of an element are over the limit of %d MiB", maxTagBytes>>20)
	errStopped     = errors.New("the caller wants no more")
)

// NamedElements yields the nodes, then the ways, then the multipolygons. An element is valid
// until the next one, and its strings for good. Any error is a *BlockError.
func (x Extract) NamedElements(ctx context.Context) iter.Seq2[*Element, error] {
	return func(yield func(*Element, error) bool) {
		s := scanner{Extract: x, ctx: ctx, yield: yield, blobs: blobReader{input: x.Input}, block: block{keys: x.Keys}}
		if err := s.run(); err != nil && !errors.Is(err, errStopped) {
			yield(nil, &BlockError{s.offset, err})
		}
	}
}

type scanner struct {
	Extract
	ctx   context.Context
	yield func(*Element, error) bool

	blobs   blobReader
	block   block
	offset  int64 // of block
	index   []indexEntry
	element Element

	nodes      nodeSet
	memberWays map[int64]geometry.Box // of the wanted multipolygons
}

type indexEntry struct {
	offset int64
	kinds  Kind
}

func (s *scanner) run() error {
	s.memberWays, s.nodes.limit = map[int64]geometry.Box{}, int(min(maxNodes, freeMembers+s.Size))
	if err := s.firstPass(); err != nil {
		return err
	}
	if len(s.memberWays) > 0 {
		if err := s.pass(Way, 500, 600, s.noteMemberWay); err != nil {
			return err
		}
	}
	s.nodes.seal()
	if len(s.nodes.ids) > 0 {
		if err := s.pass(Node, 600, 850, s.nodes.locate); err != nil {
			return err
		}
	}
	if err := s.pass(Way, 850, 990, s.finishWay); err != nil {
		return err
	}
	return s.pass(Relation, 990, ProgressTotal, s.finishRelation)
}

// firstPass yields the nodes, notes what the other elements need, and makes the index.
func (s *scanner) firstPass() error {
	for s.offset < s.Size {
		kinds, end, err := s.visitBlock(Node|Way|Relation, s.firstVisit)
		if err != nil {
			return err
		}
		s.index, s.offset = append(s.index, indexEntry{s.offset, kinds}), end
		s.Progress(end * 500 / s.Size)
	}
	return nil
}

// pass visits the elements of one kind, as the progress goes from one mark to another.
func (s *scanner) pass(kind Kind, from, to int64, visit func(*record) error) error {
	for i, entry := range s.index {
		if entry.kinds&kind != 0 {
			s.offset = entry.offset
			if _, _, err := s.visitBlock(kind, visit); err != nil {
				return err
			}
			s.Progress(from + (to-from)*int64(i)/int64(len(s.index)))
		}
	}
	return nil
}

func (s *scanner) visitBlock(wanted Kind, visit func(*record) error) (present Kind, end int64, err error) {
	if err := s.ctx.Err(); err != nil {
		return 0, 0, err
	}
	kind, data, end, err := s.blobs.read(s.offset)
	switch {
	case err != nil:
	case kind == "OSMHeader":
		err = checkFeatures(data)
	case kind == "OSMData":
		err = s.block.decode(data)
		if err == nil {
			present, err = s.block.each(wanted, visit)
		}
	}
	return present, end, err
}
