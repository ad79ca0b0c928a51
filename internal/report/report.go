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
	"fmt"
	"math/rand/v2"

	"github.com/pgtags/pgtags/internal/scored"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
)

// mostIDBytes bounds the page, since an id cannot be clipped as a name is.
const mostIDBytes = 1000

// Options say what to report with.
type Options struct {
	Title, ModelName string
	Model            *model.Model
	Scorer           model.Scorer
	Threshold        float64       // in whole hundredths
	Tree             *tagtree.Tree // nil stands for the model's own, if it has one
	Seed             uint64
	// ID, if set, gives the key of the place that was last read.
	ID func() string
}

func (o *Options) lowestStep() int { return min(stepOf(o.Threshold), usualLowestStep) }

// Report is everything that the page shows.
type Report struct {
	Threshold  float64     `json:"threshold"`
	LowestStep int         `json:"lowestStep"` // of the threshold control; curves have zeros below it
	Summary    Summary     `json:"summary"`
	Tags       []TagRow    `json:"tags"`
	Places     Places      `json:"places"`
	Categories Categories  `json:"categories"`
	Weeks      []WeekOfTag `json:"weeks"`
	Cultures   Cultures    `json:"cultures"`
	Words      []Word      `json:"words"`
	Doubts     []Doubt     `json:"doubts"`

	facts facts
}

// facts go into the page's prose.
type facts struct {
	Title, ModelName, Attribution                            string
	ModelTags, TagsLeftOut, TagsNotInTree                    int
	CategoryQuota, WordSample                                int
	LeastInCluster, MostInCluster, LeastInWeek, WeeksLeftOut int
	LeastWithWord, Doubts                                    int
	CultureTest                                              string
	MostlyUnknownTags, UsesPredictedTags, WithTree, WithIDs  bool
}

// Build reads and scores the places. Equal places and options give an equal report.
func Build(ctx context.Context, places scored.Source, options Options) (*Report, error) {
	if taxonomy := options.Model.Taxonomy(); options.Tree == nil && len(taxonomy.Groups()) > 0 {
		options.Tree = taxonomy.Tree()
	}
	var (
		random   = rand.New(rand.NewPCG(options.Seed, 0))
		counter  = newSummaryCounter(&options)
		samples  = newPlaceSamples(&options)
		clusters = clusterSamples{}
		weeks    = newWeekSums()
		named    = newNamedSample()
		doubts   = newDoubtList(&options)
	)
	err := scored.Each(ctx, options.Scorer, places, options.ID, func(row *scored.Row) error {
		if len(row.ID) > mostIDBytes {
			return fmt.Errorf("place %d has an id of %d bytes, and a key may have %d at most", counter.summary.Rows+1, len(row.ID), mostIDBytes)
		}
		p := newPlace(row, &options, random.Float64())
		samples.add(p)
		clusters.add(p)
		weeks.add(p)
		named.add(p)
		if err := counter.add(p); err != nil {
			return err
		}
		return doubts.add(p)
	})
	if err != nil {
		return nil, err
	}
	completion, err := counter.test.Finish()
	if err := cmp.Or(err, doubts.queue.Flush()); err != nil {
		return nil, err
	}
	if counter.summary.Rows == 0 {
		return nil, errors.New("there are no places to report on")
	}

	r := &Report{Threshold: options.Threshold, LowestStep: options.lowestStep(), Places: newPlaces(), facts: facts{
		Title:       options.Title,
		ModelName:   options.ModelName,
		Attribution: options.Model.Info().Attribution,
		ModelTags:   len(options.Model.Tags()),
		WithIDs:     options.ID != nil,
		WithTree:    options.Tree != nil,
	}}
	counter.fill(r, completion) // first, since it chooses the tags
	samples.fill(r)
	weeks.fill(r)
	doubts.fill(r)
	if err := named.fill(ctx, r, &options); err != nil {
		return nil, err
	}
	return r, clusters.fill(ctx, r, &options)
}
