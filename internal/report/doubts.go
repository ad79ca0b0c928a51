package report

import (
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model"
)

const mostDoubts = 300

// Doubt is a stored tag that the place's name contradicts, and the tag that it suggests: a row of tag_conflicts.
type Doubt struct {
	Addition
	Doubted      string  `json:"doubted"`
	DoubtedScore float64 `json:"doubtedScore"`
}

type doubtList struct {
	tags      []string // the model's
	queue     *model.Queue[*place]
	strongest *sample.Lowest[Doubt]
}

func newDoubtList(options *Options) *doubtList {
	const roomForChains = 50
	d := &doubtList{tags: options.Model.Tags(), strongest: sample.NewLowest[Doubt](roomForChains * mostDoubts)}
	d.queue = model.NewQueue(options.Scorer, d.keep)
	return d
}

func (d *doubtList) add(p *place) error {
	// Asking ranks every tag, which is slow, and only a tag that is suggested and not stored can contradict.
	isNew := func(tag model.ScoredTag) bool { return !slices.Contains(p.Tags, d.tags[tag.Tag]) }
	if len(p.Tags) == 0 || !slices.ContainsFunc(p.Alone.At(model.DefaultThreshold), isNew) {
		return nil
	}
	return d.queue.Add(p, model.Query{Place: p.keep().Place, Known: p.Tags, Threshold: model.DefaultThreshold, Kind: model.Conflicts})
}

func (d *doubtList) keep(p *place, answer model.Answer) error {
	for _, conflict := range answer.Conflicts {
		doubt := Doubt{
			Addition: p.addition(gain{d.tags[conflict.Instead.Tag], conflict.Instead.Score}),
			Doubted:  d.tags[conflict.Known.Tag], DoubtedScore: float64(conflict.Known.Score),
		}
		d.strongest.Add(doubt.DoubtedScore-doubt.Score, doubt)
	}
	return nil
}

// fill shows one branch of a chain that is tagged the same everywhere.
func (d *doubtList) fill(r *Report) {
	r.Doubts, r.facts.MostDoubts = []Doubt{}, mostDoubts
	shown := map[[3]string]bool{}
	for _, doubt := range d.strongest.Items() {
		if kind := [3]string{strings.ToLower(doubt.Name), doubt.Stored, doubt.Doubted}; !shown[kind] && len(r.Doubts) < mostDoubts {
			r.Doubts, shown[kind] = append(r.Doubts, doubt), true
		}
	}
}
