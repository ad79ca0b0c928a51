package pgwire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// CopySeparators end the values of a line of COPY, as a [Handler] sees them.
const CopySeparators = "\t,;|\n"

var isCopySeparator = func() (is [256]bool) {
	for _, c := range []byte(CopySeparators) {
		is[c] = true
	}
	return is
}()

// relayCopyData is relayRows for COPY TO, of which Postgres sends each line as one message.
func (s *session) relayCopyData(size int) error {
	if !s.rewritten.Load() || !s.prepared.mayBeRewritten(s.ledger.owner(msgDataRow)) {
		return s.replies.pass(size)
	}
	if size > maxHeldRow {
		return s.relayByFile(msgCopyData, size, s.editCopyValues)
	}
	if _, err := s.replies.peek(size); err != nil {
		return err
	}
	run := &copyRun{}
	if err := s.offerLines(run, s.replies.arrived()); err != nil {
		return err
	}
	if run.Len() == 0 {
		return s.relayByFile(msgCopyData, size, s.editCopyValues)
	}
	s.replies.drop(run.starts[run.Len()])
	return s.replies.write(run.finish())
}

func (s *session) offerLines(run *copyRun, input []byte) error {
	run.load(input)
	return s.offerToHandler(run)
}

// editCopyValues takes a line off the stream, and writes it as the handler wants it. The handler sees
// as many values at once as it will take.
func (s *session) editCopyValues(body io.Writer, size int) error {
	s.replies.drop(headerSize)
	for left := size - headerSize; left > 0; {
		piece, err := s.replies.peek(min(left, maxHeldRow))
		if err != nil {
			return err
		}
		if last := bytes.LastIndexAny(piece, CopySeparators); last >= 0 && len(piece) < left {
			piece = piece[:last+1]
		}
		run := &copyRun{}
		for {
			if err := s.offerLines(run, encodeMessage(msgCopyData, piece)); err != nil {
				return err
			}
			if run.Len() > 0 {
				break
			}
			first := bytes.IndexAny(piece[:len(piece)-1], CopySeparators)
			if first < 0 {
				return internalError(errors.New("the handler put off a line of one value"))
			}
			piece = piece[:max(first, bytes.LastIndexAny(piece[:len(piece)/2], CopySeparators))+1]
		}
		s.replies.drop(len(piece))
		left -= len(piece)
		if _, err := body.Write(run.finish()[headerSize:]); err != nil {
			return err
		}
	}
	return nil
}

// A copyRun implements Rows over whole CopyData messages.
type copyRun struct {
	edit
	// at is the offset in the input at which this column starts. Replace moves both on, and so reads each line only once.
	column, at int
}

// load takes the leading lines of input, at least one and about one buffer of them.
func (r *copyRun) load(input []byte) {
	r.starts, r.out, r.copied, r.at = append(r.starts[:0], 0), r.out[:0], 0, 0
	end := 0
	for end < bulkBufferSize && len(input)-end >= headerSize && input[end] == msgCopyData {
		size := 1 + int64(binary.BigEndian.Uint32(input[end+1:]))
		if size < headerSize || size > int64(len(input)-end) || end > 0 && size > maxHeldRow {
			break
		}
		end += int(size)
		r.starts = append(r.starts, end)
	}
	r.in = input[:end]
}

// valueAt gives the value of a row that starts at an offset in the input.
func (r *copyRun) valueAt(row, at int) []byte {
	end := at
	for end < r.starts[row+1] && !isCopySeparator[r.in[end]] {
		end++
	}
	return r.in[at:end]
}

func (r *copyRun) Values(dst [][]byte, row int) [][]byte {
	for at := r.starts[row] + headerSize; at < r.starts[row+1]; {
		value := r.valueAt(row, at)
		dst, at = append(dst, value), at+len(value)+1
	}
	return dst
}

func (r *copyRun) Replace(row, column int, value []byte) {
	if r.at <= r.starts[row] {
		r.column, r.at = 0, r.starts[row]+headerSize
	}
	for ; r.column < column; r.column++ {
		r.at += len(r.valueAt(row, r.at)) + 1
	}
	r.cut(row, r.at, len(r.valueAt(row, r.at)), len(value))
	r.out = append(r.out, value...)
}
