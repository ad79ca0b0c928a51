package table

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const chunkBytes = 256 << 10

// A chunk is the next chunkBytes of text. The last one is shorter, and has io.EOF or the failure.
type chunk struct {
	text    string
	gzipped bool
	err     error
}

// textBuffer holds the text that has been read but not yet used.
type textBuffer struct {
	ctx    context.Context
	cancel context.CancelFunc
	chunks <-chan chunk

	text     string
	ended    error // io.EOF, or why there is no more text
	gzipped  bool
	decoded  bool // from another encoding, in which case U+FFFD stands for a bad byte
	nextLine int  // on which text starts
}

func newTextBuffer(ctx context.Context, input io.Reader, from encoding.Encoding) *textBuffer {
	ctx, cancel := context.WithCancel(ctx)
	return &textBuffer{ctx: ctx, cancel: cancel, chunks: readChunks(ctx, input, from), decoded: from != nil, nextLine: 1}
}

func (b *textBuffer) close()      { b.cancel() }
func (b *textBuffer) final() bool { return errors.Is(b.ended, io.EOF) }

func (b *textBuffer) skip(length int) {
	b.nextLine += countLines(b.text[:length])
	b.text = b.text[length:]
}

// readMore at least doubles the text, so that a long row is not scanned again for each chunk.
func (b *textBuffer) readMore() error {
	switch {
	case errors.Is(b.ended, io.ErrUnexpectedEOF):
		return errors.New("the gzip file is cut short")
	case b.ended != nil:
		return b.ended
	}
	parts := []string{b.text}
	for added := 0; added <= len(b.text) && b.ended == nil; {
		select {
		case next := <-b.chunks:
			parts, added, b.ended = append(parts, next.text), added+len(next.text), next.err
			b.gzipped = next.gzipped
		case <-b.ctx.Done():
			return b.ctx.Err()
		}
	}
	b.text = strings.Join(parts, "")
	return b.ctx.Err()
}

// fill leaves the text empty only at the end of the input.
func (b *textBuffer) fill() error {
	for b.text == "" && !b.final() {
		if err := b.readMore(); err != nil {
			return err
		}
	}
	return nil
}

// readChunks unpacks and decodes input on a goroutine of its own, so that this
// overlaps with parsing and a reader that waits on a pipe can still be interrupted.
func readChunks(ctx context.Context, input io.Reader, from encoding.Encoding) <-chan chunk {
	chunks := make(chan chunk, 2)
	go func() {
		text, gzipped, err := openText(input, from)
		buffer := make([]byte, chunkBytes)
		for last := false; !last; last = err != nil {
			// io.ReadFull would hide a truncated gzip stream behind its own ErrUnexpectedEOF.
			filled := 0
			for filled < len(buffer) && err == nil {
				var n int
				n, err = text.Read(buffer[filled:])
				filled += n
			}
			select {
			case chunks <- chunk{string(buffer[:filled]), gzipped, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return chunks
}

func openText(input io.Reader, from encoding.Encoding) (_ io.Reader, gzipped bool, err error) {
	buffered := bufio.NewReaderSize(input, 64<<10)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, err
	}
	input = buffered
	gzipped = string(magic) == "\x1f\x8b"
	if gzipped {
		if input, err = gzip.NewReader(buffered); err != nil {
			return nil, false, err
		}
	}
	decoder := transform.Transformer(transform.Nop)
	if from != nil {
		unpacked := bufio.NewReader(input)
		start, _ := unpacked.Peek(unpacked.Size()) // a failure comes again with the next read
		input = unpacked
		if !isBinary(string(start)) {
			decoder = from.NewDecoder()
		}
	}
	return transform.NewReader(input, unicode.BOMOverride(decoder)), gzipped, nil
}
