package arch

import (
	"encoding/binary"
	"unsafe"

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
		Encode: func() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*values))), len(*values)) },
		Decode: func(data []byte) { *values = unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(data))), len(data)) },
	}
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
			*values = make(S, len(data)/binary.Size(T(0)))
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
