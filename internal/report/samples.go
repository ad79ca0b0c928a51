package report

import (
	"slices"

	"github.com/pgtags/pgtags/internal/sample"
)

// leastOfTag is how many places each tag may keep, however many tags share the budget.
const leastOfTag = 25

// tagSamples keeps a uniform sample of places for each tag, so that a rare tag has examples too.
type tagSamples struct {
	most, budget int // places of one tag, and of all together
	byTag        map[string]*tagSample
}

type tagSample struct {
	offered int
	kept    *sample.Lowest[scoredPlace]
}

type scoredPlace struct {
	*keptPlace
	score float32
}

func newTagSamples(most, budget int) *tagSamples {
	return &tagSamples{most: most, budget: budget, byTag: map[string]*tagSample{}}
}

func (s *tagSamples) offer(tag string, p *place, score float32) {
	if s.byTag[tag] == nil {
		s.byTag[tag] = &tagSample{kept: sample.NewLowest[scoredPlace](s.most)}
	}
	ofTag := s.byTag[tag]
	ofTag.offered++
	if ofTag.kept.Wants(p.sampleKey) {
		ofTag.kept.Add(p.sampleKey, scoredPlace{p.keep(), score})
	}
}

// share divides the budget among the tags, and returns the places of each.
func (s *tagSamples) share(tags []TagRow) [][]scoredPlace {
	sizes, places := make([]int, len(tags)), make([][]scoredPlace, len(tags))
	for i, tag := range tags {
		if ofTag := s.byTag[tag.Name]; ofTag != nil {
			sizes[i], places[i] = ofTag.offered, ofTag.kept.Items()
		}
	}
	quota := sample.Quota(sizes, s.budget, leastOfTag, s.most)
	for i := range places {
		places[i] = firstOf(places[i], quota)
	}
	return places
}

// placeSamples are for the list of additions and the map.
type placeSamples struct {
	options *Options
	// Additions that need a lower threshold than the report's are many, and would crowd out the others.
	stored, additions, weaker *tagSamples
}

func newPlaceSamples(options *Options) *placeSamples {
	return &placeSamples{
		options:   options,
		stored:    newTagSamples(5000, 90_000),
		additions: newTagSamples(5000, 50_000),
		weaker:    newTagSamples(2000, 20_000),
	}
}

func (s *placeSamples) add(p *place) {
	if p.Place.HasPosition {
		for _, tag := range p.Tags {
			s.stored.offer(tag, p, 0)
		}
	}
	added := len(p.Completed.At(s.options.Threshold))
	for i, candidate := range p.Completed.Tags {
		lowest, highest := s.options.lowestStep(), stepReached(candidate.Score)
		if withheld := p.Completed.OwnGuess; highest < lowest || withheld.Has(thresholdOf(lowest)) && withheld.Has(thresholdOf(highest)) {
			continue // no threshold of the page adds it
		}
		samples := s.weaker
		if i < added {
			samples = s.additions
		}
		samples.offer(s.options.Model.Tags()[candidate.Tag], p, candidate.Score)
	}
}

func (s *placeSamples) fill(r *Report) {
	stored, additions, weaker := s.stored.share(r.Tags), s.additions.share(r.Tags), s.weaker.share(r.Tags)
	for i := range r.Tags {
		tag := &r.Tags[i]
		for _, p := range stored[i] {
			tag.Holders = append(tag.Holders, r.Places.indexOf(p.keptPlace))
		}
		for _, p := range slices.Concat(additions[i], weaker[i]) {
			tag.Candidates, tag.Scores = append(tag.Candidates, r.Places.indexOfCandidate(p)), append(tag.Scores, thousandths(p.score))
		}
	}
}
