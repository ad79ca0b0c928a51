package registry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/model"
)

// maxFileBytes keeps a stored model, written in hexadecimal, within the 1 GB of a row in pg_dump.
const maxFileBytes = 500 << 20

// A description is what SQL knows of a model, whose file it cannot read.
type description struct {
	Checksum     string     `json:"checksum"`
	Bytes        int        `json:"bytes"`
	Architecture string     `json:"architecture"`
	Tags         []string   `json:"tags"`
	Examples     int        `json:"examples"`
	MicroF1      *float64   `json:"micro_f1"`
	Threshold    float64    `json:"threshold"`
	Info         model.Info `json:"info"`
	// Parents has the groups just above each tag and group that has any.
	Parents map[string][]string `json:"parents"`
	// OwnCultures are the values of the user's own, and Regional says that they replace the position.
	OwnCultures []string `json:"own_cultures,omitempty"`
	Regional    bool     `json:"regional,omitempty"`
	// HoldsRows keeps the file from roles that may only predict.
	HoldsRows bool `json:"holds_rows"`
}

// Describe opens a model file, and gives the JSON that pgtags.store_model takes with it.
func Describe(file []byte) (json.RawMessage, error) {
	if len(file) > maxFileBytes {
		return nil, fmt.Errorf("the model takes %d MB, and a stored one at most %d", len(file)>>20, maxFileBytes>>20)
	}
	m, err := model.Parse(file)
	if err != nil {
		return nil, err
	}
	info := m.Info()
	d := description{
		Checksum: checksum(file), Bytes: len(file), Architecture: info.Architecture, Tags: m.Tags(),
		Examples: info.Examples, Threshold: info.Threshold, Info: info, HoldsRows: info.Architecture == model.NeighbourArchitecture,
	}
	d.OwnCultures, d.Regional = m.OwnCultures().Names(), m.OwnCultures().Regional()
	d.Parents = map[string][]string{}
	for _, name := range slices.Concat(m.Tags(), m.Taxonomy().Groups()) {
		if parents := m.Taxonomy().Tree().Parents(name); len(parents) > 0 {
			d.Parents[name] = parents
		}
	}
	if info.Dev != nil {
		d.MicroF1 = &info.Dev.QuantizedF1
	}
	return json.Marshal(d)
}

func checksum(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:])
}

// Checksum is the SHA-256 of a model's file, by which it is known under any name.
func Checksum(m *model.Model) (string, error) {
	file, err := m.MarshalBinary()
	return checksum(file), err
}

func starterFile() ([]byte, error) {
	m, err := model.Starter()
	if err != nil {
		return nil, err
	}
	return m.MarshalBinary()
}

var starterDescription = sync.OnceValues(func() (json.RawMessage, error) {
	file, err := starterFile()
	if err != nil {
		return nil, err
	}
	return Describe(file)
})

// RecordStarter lists this program's starter model in pgtags.models, in place of another
// release's. It needs the schema's owner, and writes nothing if the row is right.
func RecordStarter(ctx context.Context, conn Conn) error {
	original, err := starterDescription()
	if err != nil {
		return err
	}
	described, err := spellForDatabase(ctx, conn, original)
	if err != nil {
		return err
	}
	var current bool
	const check = "SELECT EXISTS (SELECT FROM pgtags.stored_models WHERE name = $1 AND description = $2::text::jsonb)"
	if err := conn.QueryRow(ctx, check, Starter, described).Scan(&current); err != nil || current {
		return err
	}
	_, err = conn.Exec(ctx, `
		INSERT INTO pgtags.stored_models (name, checksum, description) VALUES ($1, $2::text::jsonb ->> 'checksum', $2::text::jsonb)
		ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum, description = excluded.description, created_at = DEFAULT`,
		Starter, described)
	return err
}

// spellForDatabase writes a description in the letters that the database has.
func spellForDatabase(ctx context.Context, conn Conn, described json.RawMessage) (string, error) {
	var encoding string
	err := conn.QueryRow(ctx, "SELECT pg_catalog.getdatabaseencoding()::text").Scan(&encoding)
	return pgencoding.Named(encoding).SpellString(string(described)), err
}
