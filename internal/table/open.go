package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
)

// A file can be read more than once and in any order, as an io.SectionReader can.
type file interface {
	io.ReaderAt
	Size() int64
}

type format int

const (
	delimitedFormat format = iota
	jsonFormat
	parquetFormat
	osmFormat
)

// No title of a CSV file starts as an object with a key does, or as a list of objects.
var jsonStart = regexp.MustCompile(`^[\s\x1e]*((\[\s*)?\{\s*["}]|\[\s*\]\s*$)`)

func detectFormat(start string) format {
	switch {
	case strings.HasPrefix(start, "PAR1") && strings.Contains(start, "\x00"):
		return parquetFormat
	case len(start) > 4 && strings.HasPrefix(start[4:], "\x0a\x09OSMHeader"):
		return osmFormat
	case jsonStart.MatchString(start):
		return jsonFormat
	}
	return delimitedFormat
}

// Open reads a file as far as its first row. The content alone decides the format: CSV or TSV,
// JSON Lines, GeoJSON, Parquet or OpenStreetMap's PBF, plain or gzipped. Errors call the input by name.
//
// All but CSV and TSV take more than one pass. So unless input also has the methods
// ReadAt and Size, they are first copied to a temporary file.
func Open(ctx context.Context, name string, input io.Reader, names Names) (*Reader, error) {
	o := &opener{ctx: ctx, names: names, progress: &progress{}}
	rows, header, err := o.open(input)
	if err != nil {
		o.cleanUp()
		if row, ok := errors.AsType[*locatedError](err); ok {
			return nil, fmt.Errorf("%s, %w", name, row)
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r, err := newReader(name, rows, header, names)
	if err != nil {
		o.cleanUp()
		return nil, err
	}
	r.progress, r.cleanUp = o.progress, o.cleanUp
	return r, nil
}

// ReadText is Open for a file whose columns have their usual names.
func ReadText(ctx context.Context, name string, input io.Reader) (*Reader, error) {
	return Open(ctx, name, input, nil)
}

// A locatedError is a bad row that is found before the first one is returned.
type locatedError struct {
	where Location
	err   error
}

func (e *locatedError) Error() string { return fmt.Sprintf("%s: %v", e.where, e.err) }
func (e *locatedError) Unwrap() error { return e.err }

type opener struct {
	ctx      context.Context
	names    Names
	progress *progress

	text      *textBuffer
	temporary *os.File
}

func (o *opener) open(input io.Reader) (source, []string, error) {
	whole, seekable := input.(file)
	if seekable {
		o.progress.total = whole.Size()
	}
	o.text = newTextBuffer(o.ctx, countingReader{input, o.progress})
	if err := o.text.fill(); err != nil {
		return nil, nil, err
	}
	kind := detectFormat(o.text.text)
	if kind == delimitedFormat {
		rows := &textSource{textBuffer: o.text}
		header, err := rows.readHeader("name,hours,lat,lon", func(header []string) int { return countKnown(header, o.names) })
		if errors.Is(err, errNoHeader) {
			err = fmt.Errorf("%w. If the columns have other names, pass --column name=NAME", err)
		}
		return rows, header, err
	}
	if !seekable || kind != jsonFormat && o.text.gzipped {
		var err error
		if whole, err = o.copyText(kind); err != nil {
			return nil, nil, err
		}
	}
	o.text.close()
	o.progress = &progress{total: whole.Size()}
	switch kind {
	case jsonFormat:
		return openJSON(func(last bool) *textBuffer {
			var input io.Reader = io.NewSectionReader(whole, 0, whole.Size())
			if last {
				input = countingReader{input, o.progress}
			}
			return newTextBuffer(o.ctx, input)
		}, o.names)
	case parquetFormat:
		return openParquet(o.ctx, whole, o.progress)
	}
	return openOSM(o.ctx, whole, o.progress)
}

// Parquet and PBF are packed already, so gzip gains little on a real one.
const (
	freeUnpackedBytes = 32 << 20
	maxGzipRatio      = 50
)

// copyText puts the input in a temporary file. JSON is read as a stream, so a gzipped one can stay small.
func (o *opener) copyText(kind format) (whole file, err error) {
	if o.temporary, err = os.CreateTemp("", "pgtags-input-"); err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	os.Remove(o.temporary.Name())
	if kind == jsonFormat && o.text.gzipped {
		packer, _ := gzip.NewWriterLevel(o.temporary, gzip.BestSpeed) // fails only for a wrong level
		err = errors.Join(o.drainText(packer, false), packer.Close())
	} else {
		err = o.drainText(o.temporary, o.text.gzipped)
	}
	if err != nil {
		return nil, err
	}
	size, err := o.temporary.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(o.temporary, 0, size), err
}

func (o *opener) drainText(out io.Writer, limited bool) error {
	for size := int64(0); o.text.text != ""; {
		size += int64(len(o.text.text))
		if limited && size > max(freeUnpackedBytes, maxGzipRatio*o.progress.done.Load()) {
			return fmt.Errorf("the gzip file unpacks to over %d times its size, which is the limit: if that is right, unpack it first", maxGzipRatio)
		}
		if _, err := io.WriteString(out, o.text.text); err != nil {
			return err
		}
		o.text.text = ""
		if err := o.text.fill(); err != nil {
			return err
		}
	}
	return nil
}

func (o *opener) cleanUp() {
	o.text.close()
	if o.temporary != nil {
		o.temporary.Close()
		os.Remove(o.temporary.Name())
	}
}

type progress struct {
	done  atomic.Int64
	total int64
}

type countingReader struct {
	io.Reader
	progress *progress
}

func (r countingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.progress.done.Add(int64(n))
	return n, err
}
