package pgwire

import (
	"encoding/binary"
	"io"
	"sync"
)

const (
	idleBufferSize = 2 << 10
	bulkBufferSize = 256 << 10

	// maxMessageSize is above anything that Postgres sends or accepts.
	maxMessageSize = 1<<30 + 1<<20
)

type bulkBuffer = [bulkBufferSize]byte

var bulkBuffers = sync.Pool{New: func() any { return new(bulkBuffer) }}

type source interface {
	Read(p []byte) (int, error)
	readArrived(p []byte) (int, error)
}

type sink interface{ send(p []byte) error }

// A stream relays the messages of one direction. After next, the caller passes or
// drops the message, and may insert others before it. Passed bytes are written
// straight from the read buffer, and everything is written before the stream waits
// for more input, so it adds no delay and a slow reader slows the sender.
//
// A stream belongs to one goroutine. What it returns is valid until it next reads.
type stream struct {
	from source
	to   sink

	// buf[sent:pos] is passed but not written, and buf[pos:end] is not yet looked at.
	buf            []byte
	sent, pos, end int
	idle           []byte // what buf is while little data flows

	edited []byte // output that precedes buf[sent:pos]
	owed   int    // bytes still to come of a message that is partly sent
	bulk   bool   // more data is likely to follow
	err    error  // a read error that awaits the next fill
}

func newStream(from source, to sink) *stream {
	idle := make([]byte, idleBufferSize)
	return &stream{from: from, to: to, buf: idle, idle: idle}
}

// next waits for a header. The size includes it.
func (s *stream) next() (kind byte, size int, err error) {
	header, err := s.peek(headerSize)
	if err != nil {
		return 0, 0, err
	}
	kind, length := header[0], binary.BigEndian.Uint32(header[1:])
	if length < headerSize-1 || length > maxMessageSize {
		return 0, 0, protocolViolation("invalid length %d in a message of type %q", length, kind)
	}
	s.bulk = kind == msgDataRow || kind == msgCopyData
	return kind, int(length) + 1, nil
}

// peek waits for the next size bytes. Memory grows with what has arrived, not with
// what a length field promises.
func (s *stream) peek(size int) ([]byte, error) {
	for s.end-s.pos < size {
		if err := s.fill(size); err != nil {
			return nil, err
		}
	}
	return s.buf[s.pos : s.pos+size : s.pos+size], nil
}

// arrived returns the input that is not yet passed or dropped.
func (s *stream) arrived() []byte { return s.buf[s.pos:s.end] }

// pass relays the next size bytes, waiting for those that have not arrived.
func (s *stream) pass(size int) error {
	s.owed = size
	for s.owed > s.end-s.pos {
		s.owed -= s.end - s.pos
		s.pos = s.end
		if err := s.fill(1); err != nil {
			return err
		}
	}
	s.pos += s.owed
	s.owed = 0
	return nil
}

// drop discards the next size bytes, which must have arrived.
func (s *stream) drop(size int) {
	s.insert(nil)
	s.pos += size
	s.sent = s.pos
}

// divert writes the next size bytes elsewhere instead of relaying them, as they arrive.
func (s *stream) divert(to io.Writer, size int) error {
	s.bulk = s.bulk || size > idleBufferSize
	for size > 0 {
		if _, err := s.peek(1); err != nil {
			return err
		}
		piece := s.arrived()[:min(size, s.end-s.pos)]
		if _, err := to.Write(piece); err != nil {
			return err
		}
		s.drop(len(piece))
		size -= len(piece)
	}
	return nil
}

// insertFrom adds the rest of a message to the output, a buffer at a time.
func (s *stream) insertFrom(from io.Reader, size int) error {
	buffer := bulkBuffers.Get().(*bulkBuffer)
	defer bulkBuffers.Put(buffer)
	s.owed = size
	for s.owed > 0 {
		piece := buffer[:min(s.owed, bulkBufferSize)]
		if _, err := io.ReadFull(from, piece); err != nil {
			return err
		}
		if err := s.write(piece); err != nil {
			return err
		}
		s.owed -= len(piece)
	}
	return nil
}

// write is insert for bytes that should not be copied. It waits until they are sent.
func (s *stream) write(p []byte) error {
	err := s.flush()
	if err == nil {
		err = s.to.send(p)
	}
	if err != nil {
		return &writeError{err}
	}
	return nil
}

// insert adds to the output, after all that has been passed.
func (s *stream) insert(p []byte) {
	if s.edited == nil && len(p)+s.pos-s.sent > 0 {
		s.edited = bulkBuffers.Get().(*bulkBuffer)[:0]
	}
	s.edited = append(append(s.edited, s.buf[s.sent:s.pos]...), p...)
	s.sent = s.pos
}

func (s *stream) flush() error {
	if s.edited == nil {
		passed := s.buf[s.sent:s.pos]
		s.sent = s.pos
		return s.to.send(passed)
	}
	s.insert(nil)
	err := s.to.send(s.edited)
	recycle(s.edited)
	s.edited = nil
	return err
}

// fill writes the output, then waits for some input on the way to having size bytes.
func (s *stream) fill(size int) error {
	if err := s.flush(); err != nil {
		return &writeError{err}
	}
	if s.err != nil {
		return s.err
	}
	s.makeRoom(size)
	n, err := s.from.Read(s.buf[s.end:])
	s.end, s.err = s.end+n, err
	if n == 0 {
		return err
	}
	// Take what else has arrived: fewer writes, and longer runs of rows.
	for n > 0 && s.err == nil {
		if s.end == len(s.idle) {
			s.resize(max(len(s.buf), bulkBufferSize))
		}
		if s.end == len(s.buf) {
			break
		}
		n, s.err = s.from.readArrived(s.buf[s.end:])
		s.end += n
	}
	return nil
}

func (s *stream) makeRoom(size int) {
	waiting := s.end - s.pos
	switch {
	case size > len(s.buf) && waiting == len(s.buf):
		s.resize(max(bulkBufferSize, 2*waiting))
	case size > bulkBufferSize:
		s.resize(len(s.buf))
	case size > idleBufferSize:
		s.resize(bulkBufferSize)
	case s.bulk || s.owed > 0:
		s.resize(min(len(s.buf), bulkBufferSize))
	default:
		s.resize(idleBufferSize)
	}
}

// resize moves the waiting input to the start of a buffer of that size. The output
// must have been written.
func (s *stream) resize(size int) {
	old := s.buf
	switch size {
	case len(old):
		if s.pos == 0 {
			return
		}
	case idleBufferSize:
		s.buf = s.idle
	case bulkBufferSize:
		s.buf = bulkBuffers.Get().(*bulkBuffer)[:]
	default:
		s.buf = make([]byte, size)
	}
	s.end = copy(s.buf, old[s.pos:s.end])
	s.sent, s.pos = 0, 0
	if len(old) != size {
		recycle(old)
	}
}

func recycle(buffer []byte) {
	if cap(buffer) == bulkBufferSize {
		bulkBuffers.Put((*bulkBuffer)(buffer[:bulkBufferSize]))
	}
}

// A writeError tells a failure of a stream's receiver from one of its sender.
type writeError struct{ error }
