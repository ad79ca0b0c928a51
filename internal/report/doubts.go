package report

import (
	"slices"
	"strings"

	"github.com/pgtags/pgtags/internal/sample"
)

const (
	mostDoubts = 300
	// doubtfulBelow is the score under which even a place's likeliest stored tag must lie.
	doubtfulBelow = 0.1
)

// Doubt is a place that the model takes for something other than any of its stored tags.
type Doubt struct {
	Addition
	StoredScore float64 `json:"storedScore"` // of the likeliest; 0 if under 0.01
}

type doubtList struct {
	options   *Options
	strongest *sample.Lowest[Doubt]
}

func newDoubtList(options *Options) doubtList {
	const roomForChains = 50
	return doubtList{options, sample.NewLowest[Doubt](roomForChains * mostDoubts)}
}

func (d doubtList) add(p *place) error {
	names := d.options.Model.Tags()
	unknown := func(tag string) bool {
		_, found := slices.BinarySearch(names, tag)
		return !found
	}
	if len(p.Tags) == 0 || len(p.gains) == 0 || slices.ContainsFunc(p.Tags, unknown) {
		return nil
	}
	var storedScore float32
	for _, predicted := range p.Answer.Tags {
		if slices.Contains(p.Tags, names[predicted.Tag]) {
			storedScore = max(storedScore, predicted.Score)
		}
	}
	recorded, err := p.Recorded(d.options.Model.ForUnlabelled())
	if err != nil || storedScore >= doubtfulBelow {
		return err
	}
	// A tag that the source left out, or that only refines or broadens a stored one, contradicts nothing.
	i := slices.IndexFunc(p.gains, func(g gain) bool {
		return recorded(g.tag) && !slices.ContainsFunc(p.Tags, func(tag string) bool { return related(tag, g.tag, d.options.Tree) })
	})
	if i < 0 {
		return nil
	}
	doubt := Doubt{Addition: p.addition(p.gains[i]), StoredScore: float64(storedScore)}
	d.strongest.Add(doubt.StoredScore-doubt.Score, doubt)
	return nil
}

// fill shows one branch of a chain that is tagged the same everywhere.
func (d doubtList) fill(r *Report) {
	r.Doubts, r.facts.MostDoubts = []Doubt{}, mostDoubts
	shown := map[[2]string]bool{}
	for _, doubt := range d.strongest.Items() {
		if kind := [2]string{strings.ToLower(doubt.Name), doubt.Stored}; !shown[kind] && len(r.Doubts) < mostDoubts {
			r.Doubts, shown[kind] = append(r.Doubts, doubt), true
		}
	}
}
