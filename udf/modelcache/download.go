package modelcache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/jackc/pgerrcode"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/udf/protocol"
)

const (
	partBytes = 256 << 10
	// maxModelBytes is above any model that pgtags stores. It bounds what a database can make the proxy allocate.
	maxModelBytes = 512 << 20
)

// A download gathers a model's file from all the sessions that wait for it. Each is given
// the next part that is missing, even if another has been given it too. With one session
// in charge, a client that stalled or cancelled would hold up the others.
type download struct {
	file          []byte
	have          []bool
	missing, next int
}

func (d *download) wanted() *protocol.Part {
	if d.file == nil {
		return &protocol.Part{Bytes: partBytes}
	}
	for {
		d.next = (d.next + 1) % len(d.have)
		if !d.have[d.next] {
			return &protocol.Part{Start: d.next * partBytes, Bytes: partBytes}
		}
	}
}

// add stores a part. It reports false if its size or position does not fit the file.
func (d *download) add(size, start int, data string) bool {
	if d.file == nil && 0 < size && size <= maxModelBytes {
		d.missing = (size + partBytes - 1) / partBytes
		d.file, d.have = make([]byte, size), make([]bool, d.missing)
	}
	if size != len(d.file) || start >= size || start%partBytes != 0 || len(data) != min(partBytes, size-start) {
		return false
	}
	if number := start / partBytes; !d.have[number] {
		copy(d.file[start:], data)
		d.have[number] = true
		d.missing--
	}
	return true
}

func (d *download) model(checksum string) (*model.Model, error) {
	if sum := sha256.Sum256(d.file); hex.EncodeToString(sum[:]) != checksum {
		return nil, errors.New("damaged: the checksum does not match")
	}
	return model.Parse(d.file)
}

// openIfComplete opens a model if its whole file has arrived. Otherwise the reply asks for the next
// part, or says why the model cannot be opened.
func (c *Cache) openIfComplete(e *entry) protocol.Reply {
	if e.predictor.Load() != nil {
		return protocol.Reply{}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return c.openIfCompleteLocked(e)
}

func (c *Cache) openIfCompleteLocked(e *entry) protocol.Reply {
	switch {
	case e.predictor.Load() != nil, e.failure != nil:
	case e == c.starter:
		if err := c.open(e, model.Starter); err != nil {
			return protocol.Reply{Error: c.cannotOpen(e, err)}
		}
	case e.download.file == nil || e.download.missing > 0:
		return protocol.Reply{Part: e.download.wanted()}
	default:
		err := c.open(e, func() (*model.Model, error) { return e.download.model(e.key.checksum) })
		e.download = download{}
		if err != nil {
			e.failure = c.cannotOpen(e, err)
			c.discard(e)
			break
		}
		c.loads.Inc()
		c.config.Logger.Info("loaded a model", "database", e.key.database.Name, "model", e.name, "checksum", e.key.checksum)
	}
	return protocol.Reply{Error: e.failure}
}

func (c *Cache) cannotOpen(e *entry, err error) *protocol.Error {
	c.config.Logger.Error("cannot open a model", "database", e.key.database.Name, "model", e.name, "error", err)
	return protocol.NewError(pgerrcode.ExternalRoutineException, fmt.Sprintf("the pgtags proxy cannot open model %q: %v", e.name, err),
		"If it is the active model, SELECT pgtags.rollback() returns to the one before.")
}

// receive stores a part of a model's file, and then acts as openIfComplete.
func (c *Cache) receive(e *entry, size, start int, data string) protocol.Reply {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.predictor.Load() == nil && e.failure == nil && !e.download.add(size, start, data) {
		return protocol.Reply{Error: protocol.ErrMalformed}
	}
	return c.openIfCompleteLocked(e)
}
