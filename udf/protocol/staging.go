package protocol

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

const stagedTagBytes = 8

// A Stager vouches for answers to one audience. It is not safe for concurrent use.
type Stager struct {
	message []byte
	prefix  int
}

// NewStager takes the audience of a header.
func (k *Keys) NewStager(audience string) *Stager {
	prefix := slices.Concat(k.staging[:], []byte(audience))
	return &Stager{prefix, len(prefix)}
}

// AppendStaged writes one row of a stage step: its tag in 8 bytes, and in 2 the index of its
// answer in Step.Answers. Index 0 leaves the row out.
func (s *Stager) AppendStaged(dst []byte, packed, answer string, index int) []byte {
	var tag [sha256.Size]byte
	if index > 0 {
		s.message = append(append(s.message[:s.prefix], packed...), answer...)
		tag = sha256.Sum256(s.message)
	}
	return binary.BigEndian.AppendUint16(append(dst, tag[:stagedTagBytes]...), uint16(index))
}
