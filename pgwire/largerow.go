package pgwire

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgerrcode"
)

// tempRoomTimeout is how long a row waits for others to make room under Config.MaxTempBytes.
const tempRoomTimeout = time.Minute

// relayByFile relays a row that the handler may edit, but that is too large for memory.
//
// A row states its length before its values, so nothing can be sent until the last value has
// been edited. The handler sees the values one at a time, and they wait in a temporary file.
func (s *session) relayByFile(kind byte, size int, editBody func(io.Writer, int) error) (err error) {
	s.replyTask.Block(func() { err = s.copyThroughFile(kind, size, editBody) })
	return err
}

func (s *session) copyThroughFile(kind byte, size int, editBody func(io.Writer, int) error) error {
	// The rows before this one need not wait for it.
	if err := s.replies.flush(); err != nil {
		return &writeError{err}
	}
	file, err := s.newRowFile(size)
	if err != nil {
		return err
	}
	defer file.close()
	body := bufio.NewWriterSize(file, bulkBufferSize)
	if err := editBody(body, size); err != nil {
		return err
	}
	if err := body.Flush(); err != nil {
		return err
	}
	s.replies.insert(binary.BigEndian.AppendUint32([]byte{kind}, uint32(4+file.size)))
	return s.replies.insertFrom(file, int(file.size))
}

// editValues takes a DataRow off the stream, and writes its body as the handler wants it.
func (s *session) editValues(body io.Writer, size int) error {
	const countSize, lengthSize = 2, 4
	start, err := s.replies.peek(headerSize + countSize)
	if err != nil {
		return err
	}
	columns := binary.BigEndian.Uint16(start[headerSize:])
	s.replies.drop(headerSize)
	if err := s.replies.divert(body, countSize); err != nil {
		return err
	}
	left := size - headerSize - countSize
	for range columns {
		if left < lengthSize {
			return errMalformedRow
		}
		start, err = s.replies.peek(lengthSize)
		if err != nil {
			return err
		}
		length := int(int32(binary.BigEndian.Uint32(start)))
		valueSize := lengthSize + max(length, 0)
		left -= valueSize
		switch {
		case length < -1 || left < 0:
			return errMalformedRow
		case length > maxHeldRow:
			err = s.replies.divert(body, valueSize)
		default:
			err = s.editValue(body, valueSize)
		}
		if err != nil {
			return err
		}
	}
	if left != 0 {
		return errMalformedRow
	}
	return nil
}

// editValue shows the handler the next value, with its length, as a row of one column.
func (s *session) editValue(body io.Writer, size int) error {
	value, err := s.replies.peek(size)
	if err != nil {
		return err
	}
	oneColumn := []byte{0, 1}
	run := rowRuns.Get().(*rowRun)
	defer run.recycle()
	if err := s.offerRows(run, encodeMessage(msgDataRow, oneColumn, value)); err != nil {
		return err
	}
	if run.Len() == 0 {
		return internalError(errors.New("the handler put off a row of one value"))
	}
	s.replies.drop(size)
	_, err = body.Write(run.finish()[headerSize+len(oneColumn):])
	return err
}

// A rowFile is a temporary file with no name, which counts against Config.MaxTempBytes.
type rowFile struct {
	session        *session
	file           *os.File
	size, reserved int64
	read           int64
}

func (s *session) newRowFile(size int) (*rowFile, error) {
	ctx, cancel := context.WithTimeout(s.ctx, tempRoomTimeout)
	defer cancel()
	f := &rowFile{session: s, reserved: int64(size)}
	if f.reserved > s.server.config.MaxTempBytes || s.server.tempRoom.Acquire(ctx, f.reserved) != nil {
		return nil, f.noRoom()
	}
	var err error
	f.file, err = os.CreateTemp("", "pgtags-row-")
	if err == nil {
		err = os.Remove(f.file.Name())
	}
	if err != nil {
		f.close()
		return nil, tempFileError(err)
	}
	return f, nil
}

func (f *rowFile) Write(p []byte) (int, error) {
	f.size += int64(len(p))
	if f.size > maxMessageSize {
		return 0, &fatalError{code: pgerrcode.ProgramLimitExceeded, message: "a row with its answers is larger than 1 GB"}
	}
	// A row that has grown cannot wait for room: the others might all be waiting too.
	if f.size > f.reserved {
		if !f.session.server.tempRoom.TryAcquire(f.size - f.reserved) {
			return 0, f.noRoom()
		}
		f.reserved = f.size
	}
	if _, err := f.file.Write(p); err != nil {
		return 0, tempFileError(err)
	}
	return len(p), nil
}

// Read reads from the start of the file.
func (f *rowFile) Read(p []byte) (int, error) {
	n, err := f.file.ReadAt(p, f.read)
	f.read += int64(n)
	if err != nil {
		return n, tempFileError(err)
	}
	return n, nil
}

func (f *rowFile) close() {
	_ = f.file.Close() // Nothing in it is still needed.
	f.session.server.tempRoom.Release(f.reserved)
}

func (f *rowFile) noRoom() error {
	return &fatalError{
		code:    pgerrcode.ConfigurationLimitExceeded,
		message: fmt.Sprintf("large rows need more than the %d bytes of temporary files that pgtags may use", f.session.server.config.MaxTempBytes),
		hint:    "Select large values apart from calls of the pgtags functions, or raise --max-temp-bytes.",
	}
}

func tempFileError(cause error) error {
	return &fatalError{
		code:    pgerrcode.IOError,
		message: "pgtags cannot keep a large row in a temporary file",
		hint:    "The pgtags log has the cause. TMPDIR must be writable and have room.",
		cause:   cause,
	}
}
