package model

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/pgtags/pgtags/model/internal/arch"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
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

// fileHeader is the part of the header that every architecture has.
type fileHeader struct {
	Info
	TypicalWords string              `json:"typical_words,omitempty"`
	Tree         map[string][]string `json:"tree,omitempty"` // the parents of each tag and group
	OwnCultures  []string            `json:"own_cultures,omitempty"`
	Regional     bool                `json:"regional,omitempty"`
	Features     int                 `json:"features"`
	Tags         []string            `json:"tags"`
	Arrays       []arrayHeader       `json:"arrays"`
}

type arrayHeader struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

// MarshalBinary returns the contents of the model's file. A parsed model gives the same bytes
// again in any release, since its checksum identifies it.
func (m *Model) MarshalBinary() ([]byte, error) {
	if m.file != nil {
		return bytes.Clone(m.file), nil
	}
	header := fileHeader{Info: m.Info(), TypicalWords: m.parts.TypicalWords, Features: m.parts.Body.FeatureVersion(), Tags: m.Tags()}
	header.OwnCultures, header.Regional = m.OwnCultures().Names(), m.OwnCultures().Regional()
	if m.parts.Tree != nil {
		header.Tree = m.parts.Tree.AllParents()
	}
	var contents [][]byte
	for _, a := range m.parts.Body.Arrays() {
		data := a.Encode()
		contents = append(contents, data)
		header.Arrays = append(header.Arrays, arrayHeader{Name: a.Name, Bytes: len(data)})
	}
	text, err := joinObjects(header, m.parts.Body.Settings())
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

// joinObjects writes the fields of several structs as one JSON object.
func joinObjects(objects ...any) ([]byte, error) {
	var fields map[string]json.RawMessage
	for _, object := range objects {
		text, err := json.Marshal(object)
		if err == nil {
			err = json.Unmarshal(text, &fields)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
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
	whole, file := file, file[:end]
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
	body := arch.New(header.Architecture)
	if body == nil {
		return nil, needsUpgrade("architecture", header.Architecture)
	}
	// The settings decide the feature version, but those of a later one may be unreadable.
	err := json.Unmarshal(file[prefixSize:offset], body.Settings())
	if header.Features < body.FeatureVersion() {
		return nil, fmt.Errorf("its feature version is %d, which no release can read; train it again", header.Features)
	}
	if header.Features > body.FeatureVersion() {
		return nil, needsUpgrade("feature version", header.Features)
	}
	if err != nil {
		return nil, fmt.Errorf("damaged: unreadable header: %w", err)
	}
	if err := decodeArrays(body, header.Arrays, file, offset); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	parts := Parts{Info: header.Info, Tags: header.Tags, TypicalWords: header.TypicalWords, Body: body}
	if parts.OwnCultures, err = vectorize.NewOwnCultures(header.OwnCultures, header.Regional); err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	if len(header.Tree) > 0 {
		if parts.Tree, err = tagtree.New(header.Tree); err != nil {
			return nil, fmt.Errorf("damaged: %w", err)
		}
	}
	m, err := New(parts)
	if err != nil {
		return nil, fmt.Errorf("damaged: %w", err)
	}
	m.file = whole
	return m, nil
}

func needsUpgrade(what string, value any) error {
	return fmt.Errorf("its %s is %v, which this release cannot read; upgrade pgtags", what, value)
}

// decodeArrays reads the arrays that follow offset.
func decodeArrays(body arch.Body, arrays []arrayHeader, file []byte, offset int) error {
	contents := map[string][]byte{}
	for _, a := range arrays {
		offset = roundUp(offset, fileAlignment)
		if a.Bytes < 0 || a.Bytes > len(file)-offset {
			return fmt.Errorf("array %q runs past the end", a.Name)
		}
		contents[a.Name] = file[offset : offset+a.Bytes]
		offset += a.Bytes
	}
	for _, a := range body.Arrays() {
		a.Decode(contents[a.Name])
	}
	return nil
}
