package train

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"time"

	"github.com/google/renameio/v2/maybe"

	"github.com/pgtags/pgtags/model/internal/dataset"
)

// A checkpoint is its magic, a checkpointHeader, the trainer's state and a CRC-32,
// in little-endian order. Only the release that wrote it need read it.
const (
	checkpointMagic = "PGTAGS checkpoint\n"
	checkpointEvery = time.Minute
)

// position is how far training has come.
type position struct {
	Steps int64
	Loss  float64 // the total so far in that step's epoch
}

type checkpointHeader struct {
	Job [sha256.Size]byte // covers the examples, the recipe and the first weights
	At  position
}

// checkpoint keeps a trainer's state in a file, unless its path is blank.
type checkpoint struct {
	position // at which the state was restored
	path     string
	state    [][]float32
	job      [sha256.Size]byte
	written  time.Time
}

// openCheckpoint restores the state, which must be as yet untrained, if the file exists.
func openCheckpoint(path string, state [][]float32, data *trainingData, r *recipe) (*checkpoint, error) {
	c := &checkpoint{path: path, state: state, written: time.Now()}
	if path == "" {
		return c, nil
	}
	job := sha256.New()
	fmt.Fprintf(job, "%v %q", *r, data.tags)
	for _, rows := range [][]dataset.Row{data.train, data.brands, data.words} {
		for i := range rows {
			fmt.Fprintln(job, rows[i])
		}
	}
	job.Write(c.appendState(nil))
	job.Sum(c.job[:0])

	file, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = c.restore(file)
	}
	if err != nil {
		return nil, fmt.Errorf("checkpoint %s: %w", path, err)
	}
	return c, nil
}

func (c *checkpoint) restore(file []byte) error {
	rest, found := bytes.CutPrefix(file, []byte(checkpointMagic))
	if !found {
		return errors.New("the file is something else, and was left alone")
	}
	if end := len(file) - crc32.Size; crc32.ChecksumIEEE(file[:end]) != binary.LittleEndian.Uint32(file[end:]) {
		return errors.New("it is damaged; delete it to start again")
	}
	var header checkpointHeader
	size, err := binary.Decode(rest, binary.LittleEndian, &header)
	if err != nil || header.Job != c.job {
		return errors.New("it is from other rows, another order of them (a query needs ORDER BY) or other options; delete it to start again")
	}
	for _, values := range c.state {
		rest = rest[size:]
		if size, err = binary.Decode(rest, binary.LittleEndian, values); err != nil {
			return err
		}
	}
	c.position = header.At
	return nil
}

// update writes the file if that is due, or training is about to stop.
func (c *checkpoint) update(at position, stopping bool) error {
	if c.path == "" || !stopping && time.Since(c.written) < checkpointEvery {
		return nil
	}
	file, _ := binary.Append([]byte(checkpointMagic), binary.LittleEndian, checkpointHeader{c.job, at})
	file = c.appendState(file)
	if err := maybe.WriteFile(c.path, binary.LittleEndian.AppendUint32(file, crc32.ChecksumIEEE(file)), 0o666); err != nil {
		return fmt.Errorf("write the checkpoint %s: %w", c.path, err)
	}
	c.written = time.Now()
	return nil
}

// appendState ignores errors from package binary, which come only from other types.
func (c *checkpoint) appendState(file []byte) []byte {
	for _, values := range c.state {
		file, _ = binary.Append(file, binary.LittleEndian, values)
	}
	return file
}
