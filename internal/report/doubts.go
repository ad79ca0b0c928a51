package report

import (
	"slices"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model"
)

// mostDoubts leaves room for chains, whose branches the page shows as one line.
const mostDoubts = 15_000

// Doubt is a stored tag that the place's name contradicts, and the tag that it suggests: a row of tag_conflicts.
// Scores are in thousandths.
type Doubt struct {
	Place        int    `json:"place"` // an index into [Places]
	Doubted      string `json:"doubted"`
	DoubtedScore int    `json:"doubtedScore"`
	Likelier     string `json:"likelier"`
	Score        int    `json:"score"`
}

type placeConflict struct {
	*keptPlace
	model.Conflict
}

type doubtList struct {
	tags      []string // the model's
	queue     *model.Queue[*keptPlace]
	count     int
	strongest *sample.Lowest[placeConflict]
}

func newDoubtList(options *Options) *doubtList {
	d := &doubtList{tags: options.Model.Tags(), strongest: sample.NewLowest[placeConflict](mostDoubts)}
	d.queue = model.NewQueue(options.Scorer, d.keep)
	return d
}

func (d *doubtList) add(p *place) error {
	// A query for conflicts ranks every tag, which is slow. It can find one only if the model suggests a tag that
	// is not stored.
	isNew := func(tag model.ScoredTag) bool { return !slices.Contains(p.Tags, d.tags[tag.Tag]) }
	if len(p.Tags) == 0 || !slices.ContainsFunc(p.Alone.At(model.DefaultThreshold), isNew) {
		return nil
	}
	return d.queue.Add(p.keep(), model.Query{Place: p.keep().Place, Known: p.Tags, Threshold: model.DefaultThreshold, Kind: model.Conflicts})
}

func (d *doubtList) keep(p *keptPlace, answer model.Answer) error {
	for _, conflict := range answer.Conflicts {
		d.count++
		d.strongest.Add(float64(conflict.Known.Score)-float64(conflict.Instead.Score), placeConflict{p, conflict})
	}
	return nil
}

func (d *doubtList) fill(r *Report) {
	r.Doubts, r.facts.Doubts = []Doubt{}, d.count
	for _, c := range d.strongest.Items() {
		r.Doubts = append(r.Doubts, Doubt{
			Place:   r.Places.indexOf(c.keptPlace),
			Doubted: d.tags[c.Known.Tag], DoubtedScore: thousandths(c.Known.Score),
			Likelier: d.tags[c.Instead.Tag], Score: thousandths(c.Instead.Score),
		})
	}
}
