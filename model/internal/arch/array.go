package arch

import (
	"encoding/binary"
	"unsafe"

	"github.com/klauspost/compress/zstd"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
)

// Array ties a name in the file to a slice in a body.
type Array struct {
	Name   string
	Encode func() []byte
	Decode func(data []byte)
}

// viewedArray uses the file's bytes in place.
func viewedArray(name string, values *[]int8) Array {
	return Array{
		Name:   name,
		Encode: func() []byte { return view[byte](*values) },
		Decode: func(data []byte) { *values = view[int8](data) },
	}
}

func view[To, From int8 | byte](values []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

// tableArray is for a large table that is read at random. One that cannot be decompressed
// stays empty, which the body then refuses. Package zstd's constructors fail only for bad options.
func tableArray(name string, values *[]int8, compressed bool) Array {
	array := viewedArray(name, values)
	if !compressed {
		array.Decode = func(data []byte) {
			*values = cpu.MakeHuge[int8](len(data))
			copy(*values, view[int8](data))
		}
		return array
	}
	array.Encode = func() []byte {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false), zstd.WithSingleSegment(true))
		return encoder.EncodeAll(view[byte](*values), nil)
	}
	array.Decode = func(data []byte) {
		const mostBytes = 128 << 20 // training makes none over 48 MB
		var header zstd.Header
		if header.Decode(data) != nil || header.FrameContentSize > mostBytes {
			return
		}
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
		defer decoder.Close()
		if table, err := decoder.DecodeAll(data, cpu.MakeHuge[byte](int(header.FrameContentSize))[:0]); err == nil {
			*values = view[int8](table)
		}
	}
	return array
}

// element is a number that package binary stores.
type element interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | uint64 | float32
}

// copiedArray ignores errors from package binary, which come only from other
// types and short buffers.
func copiedArray[S ~[]T, T element](name string, values *S) Array {
	return Array{
		Name: name,
		Encode: func() []byte {
			data, _ := binary.Append(nil, binary.LittleEndian, []T(*values))
			return data
		},
		Decode: func(data []byte) {
			*values = cpu.MakeHuge[T](len(data) / binary.Size(T(0)))
			_, _ = binary.Decode(data, binary.LittleEndian, []T(*values))
		},
	}
}

// headArrays are the two layers that end every network.
func headArrays(n *quant.Network) []Array {
	return append(layerArrays("hidden", &n.Hidden), layerArrays("output", &n.Output)...)
}

func layerArrays(name string, l *quant.Layer) []Array {
	return []Array{
		copiedArray(name+".weights", &l.Weights),
		copiedArray(name+".biases", &l.Biases),
		copiedArray(name+".multipliers", &l.Multipliers),
	}
}
