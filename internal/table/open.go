package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
)

// A file can be read more than once and in any order, as an io.SectionReader can.
type file interface {
	io.ReaderAt
	Size() int64
}

// Options say how to read files.
type Options struct {
	Names Names
	// Encoding is that of text without a byte-order mark. nil is UTF-8.
	Encoding encoding.Encoding
}

// Open reads a file as far as its first row. The content alone decides the format: CSV or TSV, JSON,
// Excel, Parquet or OpenStreetMap's PBF, plain, gzipped or zipped. Errors call the input by name.
//
// All but CSV and TSV take more than one pass. So unless input also has the methods
// ReadAt and Size, they are first copied to a temporary file.
func (options Options) Open(ctx context.Context, name string, input io.Reader) (*Reader, error) {
	return (&opener{ctx: ctx, Options: options, name: name}).open(input)
}

// Open is [Options.Open] for UTF-8.
func Open(ctx context.Context, name string, input io.Reader, names Names) (*Reader, error) {
	return Options{Names: names}.Open(ctx, name, input)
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

// An opener opens one file.
type opener struct {
	ctx context.Context
	Options
	name string
	// zippedBytes is the size of the file in the zip file that holds it, or 0.
	zippedBytes int64

	progress  *progress
	text      *textBuffer
	temporary *os.File
}

func (o *opener) open(input io.Reader) (*Reader, error) {
	r, err := o.openAny(input)
	if err != nil {
		o.cleanUp()
		return nil, err
	}
	r.cleanUps = append(r.cleanUps, o.cleanUp)
	return r, nil
}

func (o *opener) openAny(input io.Reader) (*Reader, error) {
	kind, whole, err := o.identify(input)
	switch {
	case err != nil:
		return nil, o.named(err)
	case kind == zipFormat:
		return o.openZip(whole)
	case kind == jsonFormat:
		return o.newReader(openJSON(func(last bool) *textBuffer { return o.reread(whole, last) }, o.Names))
	case kind == parquetFormat:
		return o.newReader(openParquet(o.ctx, whole, o.progress))
	case kind == osmFormat:
		return o.newReader(openOSM(o.ctx, whole, o.progress), osmHeader, nil)
	}
	rows := &textSource{textBuffer: o.text}
	header, err := rows.readPlaceHeader(o.Names)
	return o.newReader(rows, header, err)
}

func (o *opener) named(err error) error {
	if row, ok := errors.AsType[*locatedError](err); ok {
		return fmt.Errorf("%s, %w", o.name, row)
	}
	return fmt.Errorf("%s: %w", o.name, err)
}

func (o *opener) newReader(rows source, header []string, err error) (*Reader, error) {
	if err != nil {
		return nil, o.named(err)
	}
	r, err := newReader(o.name, rows, header, o.Names)
	if err == nil {
		r.progress = o.progress
	}
	return r, err
}

// identify finds the format. It leaves CSV in o.text, and returns any other whole.
func (o *opener) identify(input io.Reader) (kind format, whole file, err error) {
	whole, seekable := input.(file)
	o.progress = (&progress{})
	if seekable {
		o.progress.total = whole.Size()
	}
	o.text = newTextBuffer(o.ctx, countingReader{input, o.progress}, o.Encoding)
	if ending := path.Ext(o.name); slices.Contains([]string{".dbf", ".shx", ".prj"}, ending) {
		return 0, nil, shapefile.refuse(strings.TrimSuffix(o.name, ending) + ".shp")
	}
	if err := o.text.fill(); err != nil {
		return 0, nil, err
	}
	if other, found := findOtherFormat(o.text.text); found {
		return 0, nil, other.refuse(o.name)
	}
	kind = detectFormat(o.text.text)
	if kind == delimitedFormat {
		return kind, nil, nil
	}
	if !seekable || kind != jsonFormat && o.text.gzipped {
		if whole, err = o.copyText(kind); err != nil {
			return 0, nil, err
		}
	}
	o.text.close()
	o.progress = &progress{total: whole.Size()}
	return kind, whole, nil
}

// reread starts another pass over a text. Only the last one counts as progress.
func (o *opener) reread(whole file, last bool) *textBuffer {
	var input io.Reader = io.NewSectionReader(whole, 0, whole.Size())
	if last {
		input = countingReader{input, o.progress}
	}
	if o.temporary != nil { // the copy is UTF-8
		return newTextBuffer(o.ctx, input, nil)
	}
	return newTextBuffer(o.ctx, input, o.Encoding)
}

// Limits against zip bombs. Parquet and PBF are packed already, so gzip or zip shrinks a real file only a little.
const (
	freeUnpackedBytes = 32 << 20
	maxPackingRatio   = 50
)

// copyText puts the input in a temporary file. JSON is read as a stream, so a packed one can stay small.
func (o *opener) copyText(kind format) (whole file, err error) {
	if o.temporary, err = os.CreateTemp("", "pgtags-input-"); err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	os.Remove(o.temporary.Name())
	packed := o.text.gzipped || o.zippedBytes > 0
	if kind == jsonFormat && packed {
		packer, _ := gzip.NewWriterLevel(o.temporary, gzip.BestSpeed) // fails only for a wrong level
		err = errors.Join(o.drainText(packer, false), packer.Close())
	} else {
		err = o.drainText(o.temporary, packed)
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
		if limited && size > max(freeUnpackedBytes, maxPackingRatio*cmp.Or(o.zippedBytes, o.progress.done.Load())) {
			return fmt.Errorf("the file unpacks to over %d times its size, which is the limit: if that is right, unpack it first", maxPackingRatio)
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
