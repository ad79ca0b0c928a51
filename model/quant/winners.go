package quant

import "slices"

// AddWinners ends the next place's winners with the best of tags, up to its limit.
// The tags are those whose logit reaches its floor, in rising order. They index logits, and may be overwritten.
func (b *Batch) AddWinners(tags, logits []int32) {
	place := len(b.Winners.Ends)
	if len(b.Focuses) > 0 && b.Focuses[place].Tags != nil {
		tags = b.Focuses[place].keep(tags, logits)
	}
	b.Winners.Items = appendWinners(b.Winners.Items, tags, logits, int(b.Limits[place]))
	b.Winners.End()
}

// keep returns the tags that matter.
func (f Focus) keep(tags, logits []int32) []int32 {
	kept, rest := tags[:0], f.Tags
	for _, tag := range tags {
		for len(rest) > 0 && rest[0] < tag {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == tag || logits[tag] >= f.OthersFloor {
			kept = append(kept, tag)
		}
	}
	return kept
}

// fewWinners is the limit up to which insertion beats sorting all candidates.
const fewWinners = 32

func appendWinners(winners []Winner, tags, logits []int32, limit int) []Winner {
	start, limit := len(winners), min(limit, len(tags))
	if limit == 0 {
		return winners
	}
	if limit > fewWinners {
		return appendSorted(winners, tags, logits)[:start+limit]
	}
	for _, tag := range tags {
		candidate := Winner{Tag: tag, Logit: logits[tag]}
		if len(winners) < start+limit {
			winners = append(winners, candidate)
		} else if candidate.Logit <= winners[len(winners)-1].Logit {
			continue
		}
		at := len(winners) - 1
		for ; at > start && winners[at-1].Logit < candidate.Logit; at-- {
			winners[at] = winners[at-1]
		}
		winners[at] = candidate
	}
	return winners
}

// appendSorted packs each tag under its logit, since integers sort several times faster than structs.
func appendSorted(winners []Winner, tags, logits []int32) []Winner {
	keys := make([]int64, 0, 512) // on the stack
	for _, tag := range tags {
		keys = append(keys, int64(^logits[tag])<<32|int64(tag))
	}
	slices.Sort(keys)
	for _, key := range keys {
		winners = append(winners, Winner{Tag: int32(key), Logit: ^int32(key >> 32)})
	}
	return winners
}
