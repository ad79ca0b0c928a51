package backfill

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/device"
)

const starter = "starter"

// pinned is the one model of a job. A name can be reused, so the checksum identifies it.
type pinned struct {
	modelName, checksum string
	vocabulary          []string
	// knownNames has the tags and groups that the model reads, each as its own value, so that a row needs no copy.
	knownNames map[string]string
}

func (p *plan) pinModel(ctx context.Context, s session) error {
	name := p.options.Model
	inherited := name == "" && p.resumes()
	if inherited {
		name = p.current.Model // whichever has been activated since
	}
	name, m, err := registry.Open(ctx, s.Conn, name)
	if err != nil && inherited {
		return fmt.Errorf("job %d is unfinished, and needs its model: %w. %s", p.current.ID, err, waysOut)
	} else if err != nil {
		return err
	}
	checksum, err := checksumOf(ctx, s, name, m)
	if err != nil {
		return err
	}
	p.pinned = pinned{modelName: name, checksum: checksum, vocabulary: m.Tags(), knownNames: map[string]string{}}
	for _, known := range slices.Concat(m.Tags(), m.Taxonomy().Groups()) {
		p.knownNames[known] = known
	}
	p.scorer, err = device.Open(m, p.options.Device, slog.New(slog.DiscardHandler))
	return err
}

// checksumOf hashes a model's file as it lies, since a later pgtags may save the same model in other bytes.
func checksumOf(ctx context.Context, s session, name string, m *model.Model) (checksum string, err error) {
	if name != starter && !registry.IsPath(name) {
		err = s.QueryRow(ctx, "SELECT checksum FROM pgtags.models WHERE name = $1", name).Scan(&checksum)
		return checksum, err
	}
	if info, err := os.Stat(name); name == starter || err != nil || !info.Mode().IsRegular() { // a pipe can be read only once
		return registry.Checksum(m)
	}
	file, err := os.ReadFile(name)
	return fmt.Sprintf("%x", sha256.Sum256(file)), err
}

// replacesStarter says that a job began with another release's starter model, which this program cannot load.
func (p *plan) replacesStarter(job Job) bool {
	return job.Model == starter && p.modelName == starter && job.Checksum != p.checksum
}
