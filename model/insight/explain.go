package insight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Effect says how far one piece of a place moved one tag.
type Effect struct {
	Tag   int32  // indexes Model.Tags
	Input string // "name", "hours", "culture" (one that is not a location), "location" or "known"
	Piece string // a word of the name, the hours, the culture, the position or a known tag
	// Effect is the tag's score less its score without the piece, from -1 to 1.
	Effect float32
}

// Explain scores a place again without each piece of it: each word of its name, its hours, its own culture, its
// location, and each of its first 48 known tags. It gives the effects on the best tag, on all that reach 0.5, and
// on those among the best five that reach 0.1. They come best tag first, and then in that order of pieces. A place
// with a blank name has none. The place's culture must have been resolved. Pieces share its memory.
func Explain(s model.Scorer, place vectorize.Place, known ...string) ([]Effect, error) {
	if place.Blank() {
		return nil, nil
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	omissions := omitEachPiece(place)
	queries := []model.Query{{Place: place, Known: known, TopK: -1}}
	for _, o := range omissions {
		queries = append(queries, model.Query{Place: o.rest, Known: known, TopK: -1})
	}
	for i, tag := range known[:min(len(known), mostWords)] {
		omissions = append(omissions, omission{"known", tag, place})
		queries = append(queries, model.Query{Place: place, Known: slices.Concat(known[:i], known[i+1:]), TopK: -1})
	}
	answers := make([]model.Answer, len(queries))
	if err := s.Score(queries, answers); err != nil {
		return nil, err
	}

	listed := worthListing(answers[0].Tags)
	ranks := make(map[int32]int, len(listed))
	effects := make([]Effect, 0, len(listed)*len(omissions))
	for rank, tag := range listed {
		ranks[tag.Tag] = rank
		for _, o := range omissions {
			effects = append(effects, Effect{Tag: tag.Tag, Input: o.input, Piece: o.piece, Effect: tag.Score})
		}
	}
	for i, answer := range answers[1:] {
		for _, tag := range answer.Tags {
			if rank, ok := ranks[tag.Tag]; ok {
				effects[rank*len(omissions)+i].Effect -= tag.Score
			}
		}
	}
	return effects, nil
}

func worthListing(tags []model.ScoredTag) []model.ScoredTag {
	const runnerUpScore, runnerUpRanks = 0.1, 5
	for rank, tag := range tags {
		if rank > 0 && tag.Score < model.DefaultThreshold && (tag.Score < runnerUpScore || rank >= runnerUpRanks) {
			return tags[:rank]
		}
	}
	return tags
}

// omission is a place without one of its pieces.
type omission struct {
	input, piece string
	rest         vectorize.Place
}

func omitEachPiece(place vectorize.Place) []omission {
	var omissions []omission
	name := ReadPart(place.Name)
	words := splitWords(nil, name)
	if len(words) == 0 {
		words = []span{{0, len(name)}}
	}
	for _, word := range words {
		rest := place
		// The space keeps the neighbours from joining into a word that was not there.
		rest.Name = strings.TrimSpace(strings.TrimSpace(name[:word.start]) + " " + strings.TrimSpace(name[word.end:]))
		omissions = append(omissions, omission{"name", name[word.start:word.end], rest})
	}
	if strings.TrimSpace(place.Hours) != "" {
		rest := place
		rest.Hours = ""
		omissions = append(omissions, omission{"hours", ReadPart(place.Hours), rest})
	}
	nowhere := vectorize.Place{Name: place.Name, Hours: place.Hours}
	if place.Own.Number != 0 && !place.Own.Regional {
		rest := place
		rest.SetCulture("")
		omissions = append(omissions, omission{"culture", place.CultureText, rest})
		nowhere.Own, nowhere.CultureText = place.Own, place.CultureText
	}
	if place.Culture != 0 || place.Own.Regional {
		omissions = append(omissions, omission{"location", cultureOf(&place), nowhere})
	} else if place.HasPosition {
		omissions = append(omissions, omission{"location", fmt.Sprintf("%v, %v", place.Lat, place.Lon), nowhere})
	}
	return omissions
}
