package backfill

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/pgtags/pgtags/internal/pgencoding"
	"github.com/pgtags/pgtags/internal/registry"
	"github.com/pgtags/pgtags/model/device"
)

const starter = "starter"

// pinned is the one model of a job. A name can be reused, so the checksum identifies it.
type pinned struct {
	modelName, checksum string
	vocabulary          []string
	// knownNames has the model's tags and groups by their spelling in the database, so that most rows need no copy.
	knownNames map[string]string
}

func (p *plan) pinModel(ctx context.Context, s session) error {
	name := p.options.Model
	inherited := name == "" && p.resumes() && !p.watches
	if inherited {
		name = p.current.Model // whichever has been activated since
	}
	opened, err := registry.Open(ctx, s.Conn, name)
	if err != nil && inherited {
		return fmt.Errorf("job %d is unfinished, and needs its model: %w. %s", p.current.ID, err, waysOut)
	} else if err != nil {
		return err
	}
	m := opened.Model
	encoding := pgencoding.Named(s.PgConn().ParameterStatus("server_encoding"))
	p.pinned = pinned{modelName: opened.Name, checksum: opened.Checksum, knownNames: map[string]string{}}
	for _, tag := range m.Tags() {
		p.vocabulary = append(p.vocabulary, encoding.SpellString(tag))
	}
	for _, known := range slices.Concat(m.Tags(), m.Taxonomy().Groups()) {
		p.knownNames[encoding.SpellString(known)] = known
	}
	p.cultures = m.OwnCultures()
	p.scorer, err = device.Open(m, p.options.Device, slog.New(slog.DiscardHandler))
	return err
}

// knownName gives a stored tag as the model spells it. One that the model lacks may differ only in letter case.
func (p *pinned) knownName(tag []byte) string {
	if name, found := p.knownNames[string(tag)]; found {
		return name
	}
	return string(tag)
}

// replacesStarter says that a job began with another release's starter model, which this program cannot load.
func (p *plan) replacesStarter(job Job) bool {
	return job.Model == starter && p.modelName == starter && job.Checksum != p.checksum
}
