package parquetrows

import (
	"bufio"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The pages that are held at once may take freePageBytes, or maxPageRatio times the size of the file.
const (
	freePageBytes = 128 << 20
	maxPageRatio  = 50
)

var errPagesTooLarge = fmt.Errorf("the file's pages unpack to over %d MiB at a time, and over %d times its size: write it with smaller pages",
	freePageBytes>>20, maxPageRatio)

// checkPages goes through a row group's pages before the library does, since that allocates whatever they ask for.
func (r *Reader) checkPages(group *format.RowGroup) error {
	left := max(freePageBytes, maxPageRatio*r.file.Size())
	buffer := bufio.NewReaderSize(nil, 1024)
	for _, column := range r.columns {
		if column == nil {
			continue
		}
		for _, leaf := range column.leaves {
			held, err := r.checkChunk(&group.Columns[leaf.index].MetaData, leaf.codec, left, buffer)
			if err != nil {
				return fmt.Errorf("the Parquet file is damaged: %v", err) //nolint:errorlint // an io.EOF in here is not the end of the rows
			}
			left -= held
			if left < 0 {
				return errPagesTooLarge
			}
		}
	}
	return nil
}

// checkChunk gives the size of a chunk's dictionary and of its largest page, unpacked. It stops once that is over the limit.
func (r *Reader) checkChunk(chunk *format.ColumnMetaData, codec format.CompressionCodec, limit int64, buffer *bufio.Reader) (int64, error) {
	const bytesPerValue = 4 // a run of equal values takes next to nothing until it is decoded
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	pages := io.NewSectionReader(r.file, start, chunk.TotalCompressedSize)
	var dictionary, largest int64
	for at := int64(0); at < pages.Size(); {
		var header format.PageHeader
		buffer.Reset(pages)
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffer)).Decode(&header); err != nil {
			return 0, err
		}
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
		size := max(int64(header.UncompressedPageSize), int64(header.CompressedPageSize), bytesPerValue*int64(values))
		if header.Type == format.DictionaryPage {
			dictionary = max(dictionary, size)
		} else {
			largest = max(largest, size)
		}
		if dictionary+largest > limit {
			break
		}
		packedBytes := int64(max(header.CompressedPageSize, 0))
		var err error
		if at, err = pages.Seek(packedBytes-int64(buffer.Buffered()), io.SeekCurrent); err != nil {
			return 0, err
		}
		if err := r.unpacker.check(codec, &header, io.NewSectionReader(pages, at-packedBytes, packedBytes)); err != nil {
			return 0, err
		}
	}
	return dictionary + largest, nil
}
