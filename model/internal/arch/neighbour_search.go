package arch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pgtags/pgtags/model/quant"
)

// neighbourIndex finds the training place whose name has the highest cosine with
// a query's, over trigrams weighted by rarity. It is also the back end.
type neighbourIndex struct {
	body     *Neighbour
	holders  quant.Lists[holder] // of each trigram, by rising norm
	searches *sync.Pool
}

// holder is a place, with the sum of its trigrams' weights: its squared length.
type holder struct{ place, norm int32 }

func newNeighbourIndex(b *Neighbour) neighbourIndex {
	places := make([]holder, len(b.Countries))
	holders := quant.Lists[holder]{Items: make([]holder, len(b.Trigrams.Items)), Ends: make([]int32, len(b.Keys))}
	for place := range places {
		places[place].place = int32(place)
		for _, trigram := range b.Trigrams.At(place) {
			places[place].norm += b.Weights[trigram]
			holders.Ends[trigram]++
		}
	}
	slices.SortFunc(places, func(a, b holder) int { return cmp.Or(cmp.Compare(a.norm, b.norm), cmp.Compare(a.place, b.place)) })
	// Each list's end starts at its beginning, and moves up as the list fills.
	start := int32(0)
	for trigram, count := range holders.Ends {
		holders.Ends[trigram], start = start, start+count
	}
	for _, h := range places {
		for _, trigram := range b.Trigrams.At(int(h.place)) {
			holders.Items[holders.Ends[trigram]] = h
			holders.Ends[trigram]++
		}
	}
	return neighbourIndex{body: b, holders: holders, searches: &sync.Pool{New: func() any {
		return &neighbourSearch{weights: make([]int32, len(b.Keys)), logits: make([]int32, len(b.Groups)), dots: make([]int32, len(b.Countries))}
	}}}
}

// NewCPUBackend implements Body.
func (b *Neighbour) NewCPUBackend() quant.Backend { return &b.index }

func (x *neighbourIndex) BatchSize() int { return 256 }
func (x *neighbourIndex) Device() string { return "CPU (nearest neighbour)" }
func (x *neighbourIndex) Close() error   { return nil }

// neighbourSearch is one query, and the memory to answer it.
type neighbourSearch struct {
	trigrams     []int32 // rarest first
	weights      []int32 // by trigram; 0 for those that the query lacks
	norm         int32
	country      int32
	logits, tags []int32
	// neighbours has the nearest place that records each set of groups.
	neighbours []groupNeighbour

	dots      []int32 // by place, over the trigrams read so far
	met       []holder
	best      int32
	bestScore float64
}

type groupNeighbour struct{ groups, place int32 }

func (x *neighbourIndex) Run(batch *quant.Batch) error {
	b := x.body
	s, _ := x.searches.Get().(*neighbourSearch)
	batch.Winners.Reset()
	for i := range batch.Len() {
		s.trigrams, s.country, s.norm = append(s.trigrams[:0], batch.Name.At(i)...), batch.Context.At(i)[0], 0
		slices.SortFunc(s.trigrams, func(p, q int32) int { return cmp.Compare(b.Weights[q], b.Weights[p]) })
		for _, trigram := range s.trigrams {
			s.weights[trigram], s.norm = b.Weights[trigram], s.norm+b.Weights[trigram]
		}
		x.vote(s)
		for _, trigram := range s.trigrams {
			s.weights[trigram] = 0
		}
		s.tags = s.tags[:0]
		for tag, logit := range s.logits {
			if logit >= batch.Floors[i] {
				s.tags = append(s.tags, int32(tag))
			}
		}
		batch.AddWinners(s.tags, s.logits)
	}
	// Not deferred: a search that panicked has weights and dots left over, which would spoil the next.
	x.searches.Put(s)
	return nil
}

// vote sets the logits. A tag that the nearest place does not record is decided by the nearest that does.
func (x *neighbourIndex) vote(s *neighbourSearch) {
	b := x.body
	nearest := x.nearest(s, 0)
	s.neighbours = s.neighbours[:0]
	for tag, groups := range b.Groups {
		place := nearest
		if groups&b.Unlabelled[nearest] != 0 {
			known := slices.IndexFunc(s.neighbours, func(n groupNeighbour) bool { return n.groups == groups })
			if known < 0 {
				known, s.neighbours = len(s.neighbours), append(s.neighbours, groupNeighbour{groups, x.nearest(s, groups)})
			}
			place = s.neighbours[known].place
		}
		s.logits[tag] = -quant.MaxLogit
		if slices.Contains(b.Tags.At(int(place)), int32(tag)) {
			s.logits[tag] = quant.MaxLogit
		}
	}
}

// nearest returns the nearest place that records the groups, or the first place if
// none shares a trigram. Of equals, the first in the query's country wins, else the first.
//
// Places are compared by dot²/norm, which rises with the cosine and is at most the
// dot. So once the trigrams that are left weigh less than the best score, a place that
// has not been met cannot win, and their long lists need not be read.
func (x *neighbourIndex) nearest(s *neighbourSearch, groups int32) int32 {
	b, left := x.body, s.norm
	s.best, s.bestScore, s.met = 0, 0, s.met[:0]
	for _, trigram := range s.trigrams {
		if float64(left) < s.bestScore {
			break
		}
		weight := b.Weights[trigram]
		left -= weight
		leader, lead := s.accumulate(x.holders.At(int(trigram)), weight)
		if lead > 0 && b.Unlabelled[leader.place]&groups == 0 {
			s.consider(b, leader)
		}
	}
	for _, h := range s.met {
		most := float64(min(s.dots[h.place]+left, h.norm))
		s.dots[h.place] = 0
		if most*most/float64(h.norm) >= s.bestScore && b.Unlabelled[h.place]&groups == 0 {
			s.consider(b, h)
		}
	}
	return s.best
}

// accumulate adds a trigram's weight to its holders' dots. It returns the shortest with
// the highest dot, whose full score is likely to end the search early.
func (s *neighbourSearch) accumulate(holders []holder, weight int32) (leader holder, lead int32) {
	count, dots := len(s.met), s.dots
	met := slices.Grow(s.met, len(holders))[:count+len(holders)]
	for _, h := range holders {
		dot := dots[h.place]
		dots[h.place], met[count] = dot+weight, h
		if dot == 0 {
			count++
		}
		if dot+weight > lead {
			leader, lead = h, dot+weight
		}
	}
	s.met = met[:count]
	return leader, lead
}

// consider scores a place in full.
func (s *neighbourSearch) consider(b *Neighbour, h holder) {
	dot := 0.0
	for _, trigram := range b.Trigrams.At(int(h.place)) {
		dot += float64(s.weights[trigram])
	}
	if score := dot * dot / float64(h.norm); score > s.bestScore || score == s.bestScore && b.winsTie(h.place, s.best, s.country) {
		s.best, s.bestScore = h.place, score
	}
}

func (b *Neighbour) winsTie(place, other, country int32) bool {
	if local := b.Countries[place] == country; local != (b.Countries[other] == country) {
		return local
	}
	return place < other
}
