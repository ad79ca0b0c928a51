package model

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"unsafe"

	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// A model file is, in little-endian order:
//
//	magic    8 bytes
//	version  uint32
//	header   uint32 length, then JSON
//	arrays   as the header lists them, each starting at a multiple of 64 bytes
//	checksum CRC-32C of all before it
//
// The magic, version and checksum keep their places in every version. The
// header's architecture decides which arrays there are.
const (
	fileMagic     = "PGTAGS\r\n" // a transfer that changes line ends breaks it
	fileVersion   = 1
	prefixSize    = len(fileMagic) + 4 + 4
	checksumSize  = 4
	fileAlignment = 64
)

var errNotModel = errors.New("not a pgtags model")

type fileHeader struct {
	Info
	Features     int           `json:"features"`
	Tags         []string      `json:"tags"`
	Countries    []geo.Country `json:"countries"`
	NameWidth    int           `json:"name_width"`
	ContextWidth int           `json:"context_width"`
	Arrays       []arrayHeader `json:"arrays"`
}

type arrayHeader struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// array ties a name in the file to a slice in a Model.
type array struct {
	name   string
	encode func() []byte
	decode func(data []byte)
}

func (m *Model) arrays() []array {
	n := &m.network
	return []array{
		viewedArray("name.table", &n.Name.Table),
		copiedArray("name.dictionary", &m.encoder.names),
		copiedArray("name.multipliers", &n.Name.Multipliers),
		viewedArray("context.table", &n.Context.Table),
		copiedArray("context.dictionary", &m.encoder.contexts),
		copiedArray("context.multipliers", &n.Context.Multipliers),
		copiedArray("hidden.weights", &n.Hidden.Weights),
		copiedArray("hidden.biases", &n.Hidden.Biases),
		copiedArray("hidden.multipliers", &n.Hidden.Multipliers),
		copiedArray("output.weights", &n.Output.Weights),
		copiedArray("output.biases", &n.Output.Biases),
		copiedArray("output.multipliers", &n.Output.Multipliers),
	}
}

// viewedArray uses the file's bytes in place.
func viewedArray(name string, values *[]int8) array {
	return array{
		name:   name,
		encode: func() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(*values))), len(*values)) },
		decode: func(data []byte) { *values = unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(data))), len(data)) },
	}
}

// copiedArray ignores errors from package binary, which come only from other
// types and short buffers.
func copiedArray[S ~[]T, T int8 | int32 | uint64](name string, values *S) array {
	return array{
		name: name,
		encode: func() []byte {
			data, _ := binary.Append(nil, binary.LittleEndian, []T(*values))
			return data
		},
		decode: func(data []byte) {
			*values = make(S, len(data)/binary.Size(T(0)))
			_, _ = binary.Decode(data, binary.LittleEndian, []T(*values))
		},
	}
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// MarshalBinary returns the contents of the model's file.
func (m *Model) MarshalBinary() ([]byte, error) {
	header := fileHeader{
		Info:         m.info,
		Features:     vectorize.FeatureVersion,
		Tags:         m.tags,
		Countries:    m.encoder.countries,
		NameWidth:    m.network.Name.Width,
		ContextWidth: m.network.Context.Width,
	}
	var contents [][]byte
	for _, a := range m.arrays() {
		data := a.encode()
		contents = append(contents, data)
		header.Arrays = append(header.Arrays, arrayHeader{Name: a.name, Bytes: len(data)})
	}
	text, err := json.Marshal(header)
	if err != nil {
		return nil, fmt.Errorf("encode the model's header: %w", err)
	}

	file := binary.LittleEndian.AppendUint32([]byte(fileMagic), fileVersion)
	file = append(binary.LittleEndian.AppendUint32(file, uint32(len(text))), text...)
	for _, data := range contents {
		file = append(file, make([]byte, roundUp(len(file), fileAlignment)-len(file))...)
		file = append(file, data...)
	}
	return binary.LittleEndian.AppendUint32(file, checksum(file)), nil
}

// Parse reads the contents of a model file. The model points into them, so the
// caller must not change them afterwards.
func Parse(file []byte) (*Model, error) {
	if !bytes.HasPrefix(file, []byte(fileMagic)) {
		return nil, errNotModel
	}
	end := len(file) - checksumSize
	if end < prefixSize || checksum(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return nil, errors.New("damaged or cut short: the checksum does not match; copy or train it again")
	}
	file = file[:end]
	if version := binary.LittleEndian.Uint32(file[len(fileMagic):]); version != fileVersion {
		return nil, needsUpgrade("format version", version)
	}

	headerSize := binary.LittleEndian.Uint32(file[prefixSize-4:])
	if uint64(headerSize) > uint64(end-prefixSize) {
		return nil, errors.New("damaged: the header runs past the end")
	}
	offset := prefixSize + int(headerSize)
	var header fileHeader
	if err := json.Unmarshal(file[prefixSize:offset], &header); err != nil {
		return nil, fmt.Errorf("damaged: unreadable header: %w", err)
	}
	if header.Architecture != defaultArchitecture {
		return nil, needsUpgrade("architecture", header.Architecture)
	}
	if header.Features != vectorize.FeatureVersion {
		return nil, needsUpgrade("feature version", header.Features)
	}
	m, err := header.decode(file, offset)
	if err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	return m, nil
}

func needsUpgrade(what string, value any) error {
	return fmt.Errorf("its %s is %v, which this release cannot read; upgrade pgtags", what, value)
}

// decode reads the arrays that follow offset.
func (h *fileHeader) decode(file []byte, offset int) (*Model, error) {
	m := &Model{info: h.Info, tags: h.Tags, encoder: encoder{countries: h.Countries}}
	m.network.Tags, m.network.Name.Width, m.network.Context.Width = len(h.Tags), h.NameWidth, h.ContextWidth
	contents := map[string][]byte{}
	for _, a := range h.Arrays {
		offset = roundUp(offset, fileAlignment)
		if a.Bytes < 0 || a.Bytes > len(file)-offset {
			return nil, fmt.Errorf("array %q runs past the end", a.Name)
		}
		contents[a.Name] = file[offset : offset+a.Bytes]
		offset += a.Bytes
	}
	for _, a := range m.arrays() {
		a.decode(contents[a.name])
	}
	return m, m.validate()
}
