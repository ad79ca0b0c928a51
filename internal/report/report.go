// Package report makes the curator's report: one HTML page that shows what a
// model would change in a set of places, and how it sees their tags.
//
// [Build] reads the places once. Counts and scores cover every row, and each
// picture keeps a random sample whose size the page states. The types here are the
// page's data; web/types.d.ts mirrors them for the scripts in web/js, which draw it.
package report

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"unicode/utf8"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// Options say what to report with.
type Options struct {
	Title, ModelName string
	Model            *model.Model
	Scorer           model.Scorer
	Threshold        float64       // in whole hundredths
	Tree             *tagtree.Tree // nil stands for the model's own, if it has one
	Seed             uint64
}

// Report is everything that the page shows.
type Report struct {
	Threshold  float64     `json:"threshold"`
	Summary    Summary     `json:"summary"`
	Tags       []TagRow    `json:"tags"`
	Additions  []Addition  `json:"additions"`
	Maps       []TagMap    `json:"maps"`
	Categories Categories  `json:"categories"`
	Weeks      []WeekOfTag `json:"weeks"`
	Cultures   Cultures    `json:"cultures"`
	Words      []Word      `json:"words"`
	Doubts     []Doubt     `json:"doubts"`

	facts facts
}

// facts go into the page's prose.
type facts struct {
	Title, ModelName, Attribution                                string
	ModelTags, TagsLeftOut, TagsNotInTree                        int
	MapQuota, CategoryQuota, WordSample                          int
	LeastInCluster, MostInCluster, LeastInWeek, WeeksLeftOut     int
	LeastWithWord, MostDoubts                                    int
	CultureTest                                                  string
	MostlyUnknownTags, UsesPredictedTags, WithTree, MapIsSampled bool
}

// Build reads and scores the places. Equal places and options give an equal report.
func Build(ctx context.Context, places scored.Source, options Options) (*Report, error) {
	if taxonomy := options.Model.Taxonomy(); options.Tree == nil && len(taxonomy.Groups()) > 0 {
		options.Tree = taxonomy.Tree()
	}
	var (
		random    = rand.New(rand.NewPCG(options.Seed, 0))
		census    = newCensus(&options)
		additions = newAdditionSample()
		maps      = mapSamples{}
		clusters  = clusterSamples{}
		weeks     = newWeekSums()
		everyone  = newPopulation()
		doubts    = newDoubtList(&options)
	)
	err := scored.Each(ctx, options.Scorer, places, nil, func(row *scored.Row) error {
		p := newPlace(row, &options, random.Float64())
		additions.add(p)
		maps.add(p)
		clusters.add(p)
		weeks.add(p)
		everyone.add(p)
		if err := census.add(p); err != nil {
			return err
		}
		return doubts.add(p)
	})
	if err != nil {
		return nil, err
	}
	completion, err := census.test.Finish()
	if err := cmp.Or(err, doubts.queue.Flush()); err != nil {
		return nil, err
	}
	if census.summary.Rows == 0 {
		return nil, errors.New("there are no places to report on")
	}

	r := &Report{Threshold: options.Threshold, facts: facts{
		Title:       options.Title,
		ModelName:   options.ModelName,
		Attribution: options.Model.Info().Attribution,
		ModelTags:   len(options.Model.Tags()),
		WithTree:    options.Tree != nil,
	}}
	census.fill(r, completion) // first, since it chooses the tags
	additions.fill(r)
	maps.fill(r)
	weeks.fill(r)
	doubts.fill(r)
	if err := everyone.fill(ctx, r, &options); err != nil {
		return nil, err
	}
	return r, clusters.fill(ctx, r, &options)
}

// A place is one row on its way through the sections.
type place struct {
	*scored.Row
	country geo.Country
	gains   []gain   // what complete_tags would add
	tags    []string // those stored, or else those predicted
	lot     float64  // random; a sample keeps the lowest
	kept    *keptPlace
}

type gain struct {
	tag   string
	score float32
}

// keptPlace shares no memory with the input.
type keptPlace struct {
	vectorize.Place
	country geo.Country
	tags    []string
	stored  string // the stored tags, to show
}

func newPlace(row *scored.Row, options *Options, lot float64) *place {
	p := &place{Row: row, country: row.Place.Country(), tags: row.Tags, lot: lot}
	for _, added := range row.Completed.At(options.Threshold) {
		tag := options.Model.Tags()[added.Tag]
		p.gains = append(p.gains, gain{tag, added.Score})
		if !row.Labelled {
			p.tags = append(p.tags, tag)
		}
	}
	return p
}

func (p *place) keep() *keptPlace {
	if p.kept == nil {
		p.kept = &keptPlace{Place: p.Place, country: p.country, tags: p.tags, stored: clip(strings.Join(p.Tags, ", "))}
		p.kept.Name, p.kept.Hours = strings.Clone(p.Place.Name), strings.Clone(p.Place.Hours)
	}
	return p.kept
}

// clip bounds the size of the page.
func clip(text string) string {
	const mostCharacters = 80
	if utf8.RuneCountInString(text) <= mostCharacters {
		return text
	}
	return string([]rune(text)[:mostCharacters-1]) + "…"
}
