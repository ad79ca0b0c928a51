package review

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Result is what the verdicts say of all the data.
type Result struct {
	Predictions  int `json:"predictions"`   // the additions, and the stored tags that the model finds unaided
	Errors       int `json:"errors"`        // the additions, which the stored tags call wrong
	Places       int `json:"places"`        // in the sheet
	Judged       int `json:"judged"`        // places with a verdict on every disputed tag
	PartlyJudged int `json:"partly_judged"` // places with verdicts that do not count yet
	Unanswered   int `json:"unanswered"`    // rows without a verdict
	// Credit adds m/n for each judged place with m of its n disputed tags right.
	Credit          float64     `json:"credit"`
	StoredPrecision float64     `json:"stored_precision"`
	Projection      *Projection `json:"projection,omitempty"` // nil until a place is judged
}

// Projection extends the judged places to all the errors.
type Projection struct {
	ShareRight  Estimate `json:"share_right"` // of the errors
	Precision   Estimate `json:"precision"`
	Completions Estimate `json:"completions"` // right tags that the data lacks
}

// Estimate is a figure with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func (e Estimate) scaled(factor, offset float64) Estimate {
	return Estimate{Value: offset + factor*e.Value, Low: offset + factor*e.Low, High: offset + factor*e.High}
}

// Project works out the result from the places that are wholly judged.
func (s *Sheet) Project() Result {
	totals, places := s.rows[0].key, s.places()
	result := Result{
		Predictions:     totals.predictions,
		Errors:          totals.errors,
		Places:          len(places),
		StoredPrecision: 1 - float64(totals.errors)/float64(totals.predictions),
	}
	var draws, drawsRight float64
	for _, rows := range places {
		var count [len(verdictWords)]int
		for _, r := range rows {
			count[r.verdict]++
		}
		result.Unanswered += count[unjudged]
		switch k, given := rows[0].key, count[right]+count[wrong]; {
		case given == k.tags:
			credit := float64(count[right]) / float64(k.tags)
			result.Judged++
			result.Credit += credit
			draws += float64(k.draws)
			drawsRight += float64(k.draws) * credit
		case given > 0:
			result.PartlyJudged++
		}
	}
	if result.Judged > 0 {
		share := wilson(drawsRight/draws, result.Judged, max(1-draws/float64(totals.errors), 0))
		result.Projection = &Projection{
			ShareRight:  share,
			Precision:   share.scaled(1-result.StoredPrecision, result.StoredPrecision),
			Completions: share.scaled(float64(totals.errors), 0),
		}
	}
	return result
}

// wilson is Wilson's score interval, narrowed by the part of the population that
// was seen. Partial credit varies less than all or nothing, so it errs wide.
func wilson(share float64, samples int, unseen float64) Estimate {
	const z = 1.959964
	spread := z * z * unseen / float64(samples)
	centre := (share + spread/2) / (1 + spread)
	half := math.Sqrt(spread*share*(1-share)+spread*spread/4) / (1 + spread)
	return Estimate{Value: share, Low: max(centre-half, 0), High: min(centre+half, 1)}
}

// String lays the result out for a person.
func (r Result) String() string {
	var text strings.Builder
	printer := message.NewPrinter(language.English)
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-33s%s\n", label, printer.Sprintf(format, args...))
	}
	line("Additions", "%d", r.Errors)
	findsStored := r.Predictions > r.Errors
	if findsStored {
		line("Stored tags that it finds too", "%d", r.Predictions-r.Errors)
	}
	line("Places judged", "%d of %d", r.Judged, r.Places)
	if r.PartlyJudged > 0 {
		line("Judged in part, so left out", "%d (a tag has no verdict, or its row was deleted)", r.PartlyJudged)
	}
	percentages := func(label string, e Estimate) {
		line(label, "%.1f%% (95%% interval: %.1f%% to %.1f%%)", 100*e.Value, 100*e.Low, 100*e.High)
	}
	if p := r.Projection; p != nil {
		line("Judged right", "%v of %d", math.Round(100*r.Credit)/100, r.Judged)
		percentages("Additions that are right", p.ShareRight)
		line("Projected right additions", "%.0f (95%% interval: %.0f to %.0f)",
			p.Completions.Value, p.Completions.Low, p.Completions.High)
		if findsStored {
			percentages("Precision, with the stored tags", p.Precision)
		}
	}
	return text.String()
}
