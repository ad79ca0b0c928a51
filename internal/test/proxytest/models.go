package proxytest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

var tinyModels sync.Map

// TinyModel is the file of a model with one tag, so that an answer shows which model gave it.
// The caller must not change it.
func TinyModel(t testing.TB, tag string) []byte {
	t.Helper()
	if file, ok := tinyModels.Load(tag); ok {
		return file.([]byte)
	}
	m, err := train.Train(t.Context(), func(yield func(model.Example, error) bool) {
		for i := range 20 {
			if !yield(model.Example{Place: vectorize.Place{Name: fmt.Sprint("Place ", i)}, Tags: []string{tag}}, nil) {
				return
			}
		}
	}, train.Options{Epochs: 1})
	if err != nil {
		t.Fatal(err)
	}
	file, err := m.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	tinyModels.Store(tag, file)
	return file
}

// Altered is a copy of a model file with one piece replaced, and its CRC put right.
func Altered(t testing.TB, file []byte, piece, replacement string) []byte {
	t.Helper()
	if !bytes.Contains(file, []byte(piece)) {
		t.Fatalf("the model file has no %q", piece)
	}
	file = bytes.Replace(file[:len(file)-crc32.Size], []byte(piece), []byte(replacement), 1)
	return binary.LittleEndian.AppendUint32(file, crc32.Checksum(file, crc32.MakeTable(crc32.Castagnoli)))
}
