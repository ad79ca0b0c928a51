package table

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const chunkBytes = 256 << 10

// A chunk is the next chunkBytes of text. The last one is shorter, and has io.EOF or the failure.
type chunk struct {
	text string
	err  error
}

// readChunks unpacks and decodes input on a goroutine of its own, so that this
// overlaps with parsing and a reader that waits on a pipe can still be interrupted.
func readChunks(ctx context.Context, input io.Reader) <-chan chunk {
	chunks := make(chan chunk, 2)
	go func() {
		text, err := openText(input)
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
			case chunks <- chunk{string(buffer[:filled]), err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return chunks
}

func openText(input io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(input, 64<<10)
	magic, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	input = buffered
	if string(magic) == "\x1f\x8b" {
		if input, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop)), nil
}
