package model

import (
	"bytes"
	_ "embed" // for the starter model
	"fmt"
	"io"
	"os"
	"sync"
	"unsafe"

	"github.com/google/renameio/v2/maybe"
)

//go:embed starter.pgtags
var starterFile string

var starter = sync.OnceValues(func() (*Model, error) {
	m, err := Parse(unsafe.Slice(unsafe.StringData(starterFile), len(starterFile)))
	if err != nil {
		return nil, fmt.Errorf("the built-in model: %w", err)
	}
	return m, nil
})

// Starter returns the built-in model, which was trained on OpenStreetMap places.
func Starter() (*Model, error) { return starter() }

// Load reads a model file. Errors name the file.
func Load(path string) (*Model, error) {
	contents, err := readModelFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the model: %w", err)
	}
	m, err := Parse(contents)
	if err != nil {
		return nil, fmt.Errorf("model file %s: %w", path, err)
	}
	return m, nil
}

// readModelFile stops after the first bytes of a file that is no model, however large.
func readModelFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var contents bytes.Buffer
	if _, err := contents.ReadFrom(io.LimitReader(file, int64(len(fileMagic)))); err != nil || contents.String() != fileMagic {
		return contents.Bytes(), err
	}
	if status, err := file.Stat(); err == nil {
		contents.Grow(int(status.Size()) + bytes.MinRead)
	}
	_, err = contents.ReadFrom(file)
	return contents.Bytes(), err
}

// Save writes the model's file. An existing file is replaced whole or not at all.
func (m *Model) Save(path string) error {
	contents, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	if err := maybe.WriteFile(path, contents, 0o666); err != nil {
		return fmt.Errorf("save the model to %s: %w", path, err)
	}
	return nil
}
