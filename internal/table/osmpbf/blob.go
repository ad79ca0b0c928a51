package osmpbf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// The format's own limits.
const (
	maxHeaderBytes = 64 << 10
	maxBlobBytes   = 32 << 20
)

var (
	errCutShort = errors.New("the file is cut short")
	errTooLarge = fmt.Errorf("the file is damaged: a block is over the format's limit of %d MiB", maxBlobBytes>>20)
)

// A blobReader unpacks the blocks of a file, reusing its buffers.
type blobReader struct {
	input            io.ReaderAt
	stored, unpacked []byte
	inflater         io.ReadCloser
}

func (r *blobReader) readAt(offset int64, length int) ([]byte, error) {
	r.stored = slices.Grow(r.stored[:0], length)[:length]
	n, err := r.input.ReadAt(r.stored, offset)
	switch {
	case n == length:
		return r.stored, nil
	case errors.Is(err, io.EOF):
		return nil, errCutShort
	}
	return nil, err
}

// read returns the block at offset, which is valid until the next call, and the offset of the one after it.
func (r *blobReader) read(offset int64) (kind string, data []byte, end int64, err error) {
	if data, err = r.readAt(offset, 4); err != nil {
		return "", nil, 0, err
	}
	headerBytes := binary.BigEndian.Uint32(data)
	if headerBytes > maxHeaderBytes {
		return "", nil, 0, errMalformed
	}
	if data, err = r.readAt(offset+4, int(headerBytes)); err != nil {
		return "", nil, 0, err
	}
	const typeField, sizeField = 1, 3
	header, size := message{rest: data}, uint64(0)
	for header.next() {
		switch header.number {
		case typeField:
			kind = string(header.bytes)
		case sizeField:
			size = header.value
		}
	}
	switch {
	case header.broken || kind == "":
		return "", nil, 0, errMalformed
	case size > maxBlobBytes:
		return "", nil, 0, errTooLarge
	}
	offset += 4 + int64(headerBytes)
	data, err = r.readAt(offset, int(size))
	if err == nil {
		data, err = r.unpack(data)
	}
	return kind, data, offset + int64(size), err
}

func (r *blobReader) unpack(stored []byte) ([]byte, error) {
	const rawField, sizeField, zlibField = 1, 2, 3
	blob, size := message{rest: stored}, uint64(0)
	var deflated []byte
	for blob.next() {
		switch blob.number {
		case rawField:
			return blob.bytes, nil
		case sizeField:
			size = blob.value
		case zlibField:
			deflated = blob.bytes
		default:
			return nil, errors.New("a block is not packed with zlib: write the file again with osmium cat")
		}
	}
	switch {
	case blob.broken || deflated == nil:
		return nil, errMalformed
	case size > maxBlobBytes:
		return nil, errTooLarge
	}
	if err := r.inflate(deflated, int(size)); err != nil {
		return nil, fmt.Errorf("the file is damaged: %v", err) //nolint:errorlint // an io.EOF in here is not the end of the rows
	}
	return r.unpacked, nil
}

func (r *blobReader) inflate(deflated []byte, size int) (err error) {
	if reusable, ok := r.inflater.(zlib.Resetter); ok {
		err = reusable.Reset(bytes.NewReader(deflated), nil)
	} else {
		r.inflater, err = zlib.NewReader(bytes.NewReader(deflated))
	}
	if err != nil {
		return err
	}
	r.unpacked = slices.Grow(r.unpacked[:0], size)[:size]
	if _, err := io.ReadFull(r.inflater, r.unpacked); err != nil {
		return err
	}
	// Reading to the end is what compares the checksum.
	if extra, err := io.CopyN(io.Discard, r.inflater, 1); extra > 0 {
		return errors.New("a block is longer than it says")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func checkFeatures(headerBlock []byte) error {
	const requiredFeatureField = 4
	header := message{rest: headerBlock}
	for header.next() {
		if feature := string(header.bytes); header.number == requiredFeatureField && feature != "OsmSchema-V0.6" && feature != "DenseNodes" {
			return fmt.Errorf("the file needs the feature %.60q, which a plain extract does not", feature)
		}
	}
	return header.err()
}
