package insight

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

// Errors of SimilarTags and TranslateTag.
var (
	ErrUnknownTag     = errors.New("the model has no such tag")
	ErrNoTypicalWords = errors.New("the model holds no typical words of its tags, so it cannot compare them; " +
		"train it again, on places whose names share words")
)

const (
	mostRelatedTags   = 20
	lowestRelatedness = 0.01
)

// SimilarTags returns the other tags that the model gives to the same kind of
// names as tag, most similar first, with scores from 0 to 1. Similar is not
// equivalent. There are none if the tag had too few places. s must score m.
func SimilarTags(m *model.Model, s model.Scorer, tag string) ([]model.ScoredTag, error) {
	const candidates = 2 * mostRelatedTags
	number, err := comparableTag(m, tag)
	if err != nil {
		return nil, err
	}
	own, err := meanScores(m, s, placeGroup{tag: number}, vectorize.Place{})
	if err != nil {
		return nil, err
	}
	// Scoring each tag on the other's words too keeps a broad tag such as Restaurant from being like everything.
	similarity := make([]float64, len(m.Tags()))
	for _, other := range highest(own, 0, candidates) {
		theirs, err := meanScores(m, s, placeGroup{tag: other.Tag}, vectorize.Place{})
		if err != nil {
			return nil, err
		}
		if other.Tag != number && theirs[other.Tag] > 0 {
			similarity[other.Tag] = math.Sqrt(min(own[other.Tag]/own[number], 1) * min(theirs[number]/theirs[other.Tag], 1))
		}
	}
	return highest(similarity, lowestRelatedness, mostRelatedTags), nil
}

// TranslateTag takes the kind of names that get tag in one culture, and returns
// their mean scores in another, best first. The tag itself is usually among them.
// Blank is no culture in particular. There are none if the tag had too few
// places. s must score m.
func TranslateTag(m *model.Model, s model.Scorer, tag string, from, to string) ([]model.ScoredTag, error) {
	number, err := comparableTag(m, tag)
	if err != nil {
		return nil, err
	}
	cultures, err := resolveCultures(m, from, to)
	if err != nil {
		return nil, err
	}
	scores, err := meanScores(m, s, placeGroup{number, cultures[0].Culture, cultures[0].CultureText}, cultures[1])
	if err != nil {
		return nil, err
	}
	return highest(scores, lowestRelatedness, mostRelatedTags), nil
}

func comparableTag(m *model.Model, tag string) (int32, error) {
	number, found := slices.BinarySearch(m.Tags(), tag)
	if !found {
		return 0, fmt.Errorf("%w: %.100q", ErrUnknownTag, tag)
	}
	if m.Parts().TypicalWords == "" {
		return 0, ErrNoTypicalWords
	}
	return int32(number), nil
}

// meanScores scores a group's typical words in the culture of a place. A country with none of
// its own, like any other culture, borrows the worldwide ones.
func meanScores(m *model.Model, s model.Scorer, group placeGroup, place vectorize.Place) ([]float64, error) {
	const negligible = 1e-4
	words := wordsOf(m, group)
	if len(words) == 0 {
		words = wordsOf(m, placeGroup{tag: group.tag})
	}
	weighted, err := group.weigh(s, words)
	if err != nil {
		return nil, err
	}
	queries, answers, total := make([]model.Query, len(weighted)), make([]model.Answer, len(weighted)), 0.0
	for i, word := range weighted {
		place.Name = word.text
		queries[i] = model.Query{Place: place, Threshold: negligible, TopK: -1}
		total += word.weight
	}
	if err := s.Score(queries, answers); err != nil {
		return nil, err
	}
	means := make([]float64, len(m.Tags()))
	for i, word := range weighted {
		for _, tag := range answers[i].Tags {
			means[tag.Tag] += word.weight / total * float64(tag.Score)
		}
	}
	return means, nil
}

// highest returns at most limit tags whose scores are above floor, best first.
func highest(scores []float64, floor float64, limit int) []model.ScoredTag {
	var tags []model.ScoredTag
	for tag, score := range scores {
		if score > floor {
			tags = append(tags, model.ScoredTag{Tag: int32(tag), Score: float32(score)})
		}
	}
	slices.SortStableFunc(tags, func(a, b model.ScoredTag) int { return cmp.Compare(b.Score, a.Score) })
	return tags[:min(len(tags), limit)]
}
