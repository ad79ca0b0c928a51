package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
	"github.com/pgtags/pgtags/vectorize/geo"
)

// gap is a word whose places have a tag far more often in one country than in another.
type gap struct{ word, tag, high, low string }

var (
	gaps          = []gap{{"pizza", "Fast Food", "GB", "US"}, {"hotel", "Restaurant", "BD", "TR"}}
	steadyTags    = []string{"Bank", "School", "Pharmacy"}
	ordinaryHours = []string{"Mo-Fr 09:00-17:00", "Mo-Fr 08:00-18:00", "Mo-Sa 09:00-19:00"}
)

func isSteady(e *model.Example) bool {
	return slices.ContainsFunc(steadyTags, func(tag string) bool { return slices.Contains(e.Tags, tag) })
}

func country(code string) geo.Country {
	parsed, _ := geo.ParseCulture(code) // the codes are constants
	return parsed
}

func inCulture(code string) func(*vectorize.Place) {
	return func(p *vectorize.Place) { p.SetCulture(code) }
}

func (c *checker) where(test func(*model.Example) bool) []model.Example {
	var passed []model.Example
	for i := range c.places {
		if test(&c.places[i]) {
			passed = append(passed, c.places[i])
		}
	}
	return passed
}

// score answers for each place after a change.
func (c *checker) score(examples []model.Example, change func(*vectorize.Place), topK int) ([]model.Answer, error) {
	queries, answers := make([]model.Query, len(examples)), make([]model.Answer, len(examples))
	for i, e := range examples {
		change(&e.Place)
		queries[i] = model.Query{Place: e.Place, Threshold: 1e-4, TopK: topK}
	}
	return answers, c.scorer.Score(queries, answers)
}

// meanScores gives each tag's, with the places put in a culture.
func (c *checker) meanScores(examples []model.Example, culture string) (map[string]float64, error) {
	answers, err := c.score(examples, inCulture(culture), -1)
	means := map[string]float64{}
	for _, answer := range answers {
		for _, scored := range answer.Tags {
			means[c.model.Tags()[scored.Tag]] += float64(scored.Score) / float64(len(examples))
		}
	}
	return means, err
}

func (c *checker) meanScore(examples []model.Example, tag, culture string) (float64, error) {
	means, err := c.meanScores(examples, culture)
	return means[tag], err
}

func shareWith(examples []model.Example, tag string) float64 {
	count := 0
	for _, e := range examples {
		if slices.Contains(e.Tags, tag) {
			count++
		}
	}
	return float64(count) / float64(len(examples))
}

func (c *checker) checkGaps() error {
	results := texttable.New("Word, tag, cultures", "Names from", "Places", "In the data", "By swapping", "Share of the gap", "Check")
	for _, g := range gaps {
		from := func(code string) []model.Example {
			return c.where(func(e *model.Example) bool {
				return mentions(e, g.word) && (code == "" || e.Place.Country() == country(code))
			})
		}
		high, low := from(g.high), from(g.low)
		if len(high) == 0 || len(low) == 0 {
			return fmt.Errorf("the data needs names with %q in both %s and %s", g.word, g.high, g.low)
		}
		dataHigh, dataLow := shareWith(high, g.tag), shareWith(low, g.tag)
		for i, names := range [][]model.Example{high, low, slices.Concat(high, low), from("")} {
			scoreHigh, err := c.meanScore(names, g.tag, g.high)
			if err != nil {
				return err
			}
			scoreLow, err := c.meanScore(names, g.tag, g.low)
			if err != nil {
				return err
			}
			origin, share, verdict := []string{g.high, g.low, "both", "anywhere"}[i], (scoreHigh-scoreLow)/(dataHigh-dataLow), ""
			if i >= 2 {
				verdict = c.verdict(share >= 0.5)
			}
			results.Add(fmt.Sprintf("%s, %s, %s / %s", g.word, g.tag, g.high, g.low), origin, strconv.Itoa(len(names)),
				percent(dataHigh)+" / "+percent(dataLow), percent(scoreHigh)+" / "+percent(scoreLow), percent(share), verdict)
		}
	}
	show("Culture: swapping it alone moves the mean score by at least half the gap in the data.", results)
	return nil
}

func (c *checker) checkChain() error {
	const name, tag = "McDonald's", "Fast Food"
	lowest, lowestIn := 1.0, ""
	for _, culture := range geo.Countries() {
		score, err := c.meanScore([]model.Example{{Place: vectorize.Place{Name: name}}}, tag, culture.String())
		if err != nil {
			return err
		}
		if score < lowest {
			lowest, lowestIn = score, culture.String()
		}
	}
	results := texttable.New("Name", "Cultures", "Lowest score", "In", "Check")
	results.Add(name, strconv.Itoa(len(geo.Countries())), percent(lowest), lowestIn, c.verdict(lowest >= 0.5))
	show("A chain is "+tag+" in every culture.", results)
	return nil
}

func (c *checker) checkSteadiness() error {
	labels, changes := []string{"culture AE"}, []func(*vectorize.Place){inCulture("AE")}
	for _, hours := range ordinaryHours {
		labels, changes = append(labels, hours), append(changes, func(p *vectorize.Place) { p.Hours = hours })
	}
	places := c.where(isSteady)
	before, err := c.score(places, func(*vectorize.Place) {}, 1)
	if err != nil {
		return err
	}
	results := texttable.New("Change", "True tag", "Places", "Keep their best tag", "Of those where it was right", "Check")
	for i, change := range changes {
		after, err := c.score(places, change, 1)
		if err != nil {
			return err
		}
		var all steadiness
		byTag := make([]steadiness, len(steadyTags))
		for k, e := range places {
			was, is := c.bestTag(before[k]), c.bestTag(after[k])
			all.count(was == is, slices.Contains(e.Tags, was))
			for t, tag := range steadyTags {
				if slices.Contains(e.Tags, tag) {
					byTag[t].count(was == is, was == tag)
				}
			}
		}
		for t, tag := range steadyTags {
			results.Add(byTag[t].cells(labels[i], tag, "")...)
		}
		results.Add(all.cells(labels[i], "any of them", c.verdict(all.kept/all.places >= 0.95))...)
	}
	show("Steadiness: 95% keep their best tag, although the data from AE, and that with hours, is mostly food.", results)
	return nil
}

func (c *checker) bestTag(answer model.Answer) string {
	if len(answer.Tags) == 0 {
		return ""
	}
	return c.model.Tags()[answer.Tags[0].Tag]
}

// steadiness counts the places whose best tag stayed, of all and of those where it was right.
type steadiness struct{ places, kept, right, keptRight float64 }

func (s *steadiness) count(kept, right bool) {
	stays := 0.0
	if kept {
		stays = 1
	}
	s.places, s.kept = s.places+1, s.kept+stays
	if right {
		s.right, s.keptRight = s.right+1, s.keptRight+stays
	}
}

func (s *steadiness) cells(change, tag, verdict string) []string {
	return []string{change, tag, fmt.Sprint(s.places), percent(s.kept / s.places), percent(s.keptRight / s.right), verdict}
}
