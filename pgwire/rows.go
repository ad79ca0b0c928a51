package pgwire

import (
	"encoding/binary"
	"sync"
)

const (
	// maxHeldRow is the largest row, and the largest value of a larger one, that the handler sees.
	maxHeldRow = 1 << 20

	// maxCancelLookahead is more than the kernel's buffers between server and proxy usually hold.
	maxCancelLookahead = 16 << 20
)

var errMalformedRow = protocolViolation("the server sent a malformed DataRow")

// relayRows relays a DataRow. In a session that has had a rewrite, the handler first
// sees it and the whole ones that have arrived behind it.
func (s *session) relayRows(size int) error {
	if !s.rewritten.Load() {
		return s.replies.pass(size)
	}
	if s.cancelled.Swap(false) {
		if dropped, err := s.dropCancelledRows(); dropped || err != nil {
			return err
		}
	}
	if size <= maxHeldRow {
		return s.relayRun(size)
	}
	if s.prepared.mayBeRewritten(s.ledger.owner(msgDataRow)) {
		return s.relayByFile(msgDataRow, size, s.editValues)
	}
	return s.replies.pass(size)
}

// relayRun relays a run of rows, of which the first has the given size.
func (s *session) relayRun(size int) error {
	if _, err := s.replies.peek(size); err != nil {
		return err
	}
	run := rowRuns.Get().(*rowRun)
	defer run.recycle()
	if err := s.offerRows(run, s.replies.arrived()); err != nil {
		return err
	}
	switch {
	case run.Len() == 0:
		return s.relayByFile(msgDataRow, size, s.editValues)
	case len(run.out) == 0:
		return s.replies.pass(len(run.in))
	}
	s.replies.drop(len(run.in))
	out := run.finish()
	// Rows can grow manyfold, so their output cannot wait until the input is used up.
	if len(s.replies.edited)+len(out) > bulkBufferSize {
		return s.replies.write(out)
	}
	s.replies.insert(out)
	return nil
}

// offerRows loads a run from input, and lets the handler edit it.
func (s *session) offerRows(run *rowRun, input []byte) error {
	if !run.load(input) {
		return errMalformedRow
	}
	return s.offerToHandler(run)
}

func (s *session) offerToHandler(rows Rows) error {
	var err error
	s.replyTask.Block(func() { err = s.handler.Rows(s.ctx, rows) })
	if err != nil {
		return internalError(err)
	}
	return nil
}

// dropCancelledRows spares the handler the rows that are queued ahead of a cancel's
// error. If the cancel came too late, the rows stay.
func (s *session) dropCancelledRows() (bool, error) {
	for offset := 0; ; {
		ahead, err := s.replies.peek(offset + headerSize)
		if err != nil {
			return false, err
		}
		end := offset + 1 + int(min(max(binary.BigEndian.Uint32(ahead[offset+1:]), 4), maxCancelLookahead))
		if end+headerSize > maxCancelLookahead {
			return false, nil
		}
		switch ahead[offset] {
		case msgError:
			ahead, err = s.replies.peek(end)
			if err != nil || !isCancel(ahead[offset+headerSize:]) {
				return false, err
			}
			s.replies.drop(offset)
			return true, nil
		case msgDataRow:
			offset = end
		default:
			return false, nil
		}
	}
}

// A rowRun implements Rows over whole DataRow messages.
type rowRun struct{ edit }

// An edit is a run of whole messages, in which values are replaced from first to last.
type edit struct {
	in     []byte
	starts []int // of each row in the input, and of the end

	out    []byte // in[:copied], with the replacements
	copied int
	header int // in out, of the row that was last changed
}

var rowRuns = sync.Pool{New: func() any { return new(rowRun) }}

func (r *rowRun) recycle() {
	r.in = nil
	if cap(r.out) <= 4*bulkBufferSize {
		rowRuns.Put(r)
	}
}

// load takes the leading DataRows of input, at least one and about one buffer of
// them. It reports whether they are well-formed.
func (r *rowRun) load(input []byte) bool {
	r.starts, r.out, r.copied = append(r.starts[:0], 0), r.out[:0], 0
	end := 0
	for end < bulkBufferSize && len(input)-end >= headerSize && input[end] == msgDataRow {
		size := 1 + int64(binary.BigEndian.Uint32(input[end+1:]))
		if size > int64(len(input)-end) || end > 0 && size > maxHeldRow {
			break
		}
		if size < headerSize || !wellFormedRow(input[end+headerSize:end+int(size)]) {
			return false
		}
		end += int(size)
		r.starts = append(r.starts, end)
	}
	r.in = input[:end]
	return true
}

func wellFormedRow(body []byte) bool {
	d := decoder{rest: body}
	for range d.uint16() {
		d.value()
		if d.failed {
			break
		}
	}
	return !d.failed && len(d.rest) == 0
}

func (r *edit) Len() int { return len(r.starts) - 1 }

func (r *edit) Truncate(rows int) {
	r.in, r.starts = r.in[:r.starts[rows]], r.starts[:rows+1]
}

func (r *rowRun) columns(row int) decoder {
	return decoder{rest: r.in[r.starts[row]+headerSize : r.starts[row+1]]}
}

func (r *rowRun) Values(dst [][]byte, row int) [][]byte {
	d := r.columns(row)
	for range d.uint16() {
		dst = append(dst, d.value())
	}
	return dst
}

func (r *rowRun) Replace(row, column int, value []byte) {
	d := r.columns(row)
	if column >= d.uint16() {
		panic("pgwire: Replace of a column that the row does not have")
	}
	for range column {
		d.value()
	}
	start := r.starts[row+1] - len(d.rest)
	r.cut(row, start, 4+len(d.value()), 4+len(value))
	size := int32(len(value))
	if value == nil {
		size = -1
	}
	r.out = append(binary.BigEndian.AppendUint32(r.out, uint32(size)), value...)
}

// cut leaves out some bytes of a row, and sets its length for the bytes that the caller will add in their place.
func (r *edit) cut(row, start, removed, added int) {
	if r.copied <= r.starts[row] {
		r.header = len(r.out) + r.starts[row] - r.copied
	}
	r.out = append(r.out, r.in[r.copied:start]...)
	r.copied = start + removed
	length := r.out[r.header+1:]
	binary.BigEndian.PutUint32(length, binary.BigEndian.Uint32(length)+uint32(added-removed))
}

func (r *edit) finish() []byte {
	r.out = append(r.out, r.in[r.copied:]...)
	return r.out
}
