package parquetrows

import (
	"bytes"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

var errUnderstated = errors.New("a page unpacks to more than its header says")

// An unpacker checks the unpacked size of pages before the library gets them. The library grows its buffer until a
// page fits, and for a damaged page of LZ4 it never stops.
type unpacker struct {
	packed, unpacked []byte
	zstd             *zstd.Decoder
}

// check unpacks a page, no further than the size in its header.
func (u *unpacker) check(codec format.CompressionCodec, header *format.PageHeader, page io.Reader) error {
	v2 := &header.DataPageHeaderV2.V
	if codec == format.Uncompressed || header.Type == format.DataPageV2 && v2.IsCompressed.Valid && !v2.IsCompressed.V {
		return nil
	}
	buffer := bytes.NewBuffer(u.packed[:0])
	if _, err := buffer.ReadFrom(page); err != nil {
		return err
	}
	if header.Type == format.DataPageV2 { // its levels are not packed
		buffer.Next(int(max(v2.RepetitionLevelsByteLength, 0)))
		buffer.Next(int(max(v2.DefinitionLevelsByteLength, 0)))
	}
	u.packed = buffer.Bytes()
	if len(u.packed) == 0 {
		return nil
	}
	limit := int(max(header.UncompressedPageSize, 0))
	size, err := u.measure(codec, limit)
	if err == nil && size > limit {
		return errUnderstated
	}
	return err
}

// measure gives the size of u.packed once unpacked, or any number above the limit.
func (u *unpacker) measure(codec format.CompressionCodec, limit int) (size int, err error) {
	var stream io.Reader
	switch packed := bytes.NewReader(u.packed); codec {
	case format.Snappy:
		return snappy.DecodedLen(u.packed)
	case format.Lz4Raw:
		u.unpacked = append(u.unpacked[:0], make([]byte, limit)...)
		return lz4.UncompressBlock(u.packed, u.unpacked)
	case format.Gzip:
		stream, err = gzip.NewReader(packed)
	case format.Brotli:
		stream = brotli.NewReader(packed)
	case format.Zstd:
		if u.zstd == nil { // with one thread it has no goroutines, and need not be closed
			u.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*freePageBytes)) // fails only for a wrong option
		}
		stream, err = u.zstd, u.zstd.Reset(packed)
	default: // the library refuses it by name
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	copied, err := io.Copy(io.Discard, io.LimitReader(stream, int64(limit)+1))
	return int(copied), err
}
