package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgtags/pgtags/internal/texttable"
	"github.com/pgtags/pgtags/model/eval"
)

// evaluationText lists the first top tags and countries, or all if that is 0.
func evaluationText(e *eval.Evaluation, top int) string {
	sections := []string{countOf(e.Examples, "row") + "\n", scoresText(e)}
	if e.UnknownTags > 0 {
		sections = append(sections, fmt.Sprintf("Tags that the model does not know count as misses: %d.\n", e.UnknownTags))
	}
	if e.Wanted != nil {
		sections = append(sections, wantedText(e.Wanted))
	}
	if e.Errors != nil {
		sections = append(sections, errorsText(e))
	}
	sections = append(sections, calibrationText(e.Calibration), countriesText(e, top), tagsText(e, top))
	return strings.Join(sections, "\n")
}

func scoresText(e *eval.Evaluation) string {
	table := texttable.New("", "threshold", "precision", "recall", "micro-F1", "macro-P", "macro-R", "macro-F1", "rows")
	add := func(label string, s eval.Scores, rows int) {
		table.Add(label, fmt.Sprintf("%.2f", s.Threshold), percent(s.Precision), percent(s.Recall), percent(s.F1),
			percent(s.MacroPrecision), percent(s.MacroRecall), percent(s.MacroF1), strconv.Itoa(rows))
	}
	addSubset := func(prefix string, s *eval.Subset) {
		if s != nil && s.Examples > 0 {
			add(prefix+"default", s.Default, s.Examples)
			add(prefix+"tuned", s.Tuned, s.Examples)
		}
	}
	addSubset("", &e.Subset)
	addSubset("unseen names, ", e.Unseen)
	addSubset("with hours, ", &e.WithHours)
	if e.Unseen != nil && e.Unseen.Examples == 0 {
		return table.Text() + "\nEvery name is also in the training data.\n"
	}
	return table.Text()
}

func wantedText(w *eval.WantedPrecision) string {
	where := "on these same rows"
	if w.ChosenOnDev {
		where = "on dev"
	}
	if w.Scores == nil {
		return fmt.Sprintf("No threshold up to 0.99 gives a precision of %s %s.\n", percent(w.Precision), where)
	}
	return fmt.Sprintf("Threshold %.2f is the lowest with a precision of %s %s. Here it gives precision %s and recall %s.\n",
		w.Scores.Threshold, percent(w.Precision), where, percent(w.Scores.Precision), percent(w.Scores.Recall))
}

func errorsText(e *eval.Evaluation) string {
	table := texttable.New("wrong tags, tuned", "count", "share")
	add := func(kind string, count int) {
		table.Add(kind, strconv.Itoa(count), percent(float64(count)/float64(max(e.Tuned.Wrong, 1))))
	}
	add("too general", e.Errors.TooGeneral)
	add("too specific", e.Errors.TooSpecific)
	add("unrelated", e.Errors.Unrelated)
	return table.Text()
}

func calibrationText(bins []eval.CalibrationBin) string {
	table := texttable.New("calibration", "tags", "mean score", "right", "gap")
	for _, bin := range bins {
		table.Add(fmt.Sprintf("%.2f to %.2f", bin.From, bin.To), strconv.Itoa(bin.Predictions),
			percent(bin.MeanScore), percent(bin.ShareRight), fmt.Sprintf("%+.1f", 100*(bin.ShareRight-bin.MeanScore)))
	}
	return table.Text()
}

func countriesText(e *eval.Evaluation, top int) string {
	return ratesText("country, tuned", e.Countries, top, func(c eval.CountryScores) (string, int, eval.Rates) {
		return cmp.Or(c.Country, "unknown"), c.Examples, c.Rates
	})
}

func tagsText(e *eval.Evaluation, top int) string {
	return ratesText("tag, tuned", e.Tags, top, func(t eval.TagScores) (string, int, eval.Rates) { return t.Tag, t.Truths, t.Rates })
}

func ratesText[T any](title string, items []T, top int, describe func(T) (name string, rows int, rates eval.Rates)) string {
	table := texttable.New(title, "rows", "precision", "recall", "F1")
	for i, item := range items {
		if i == top && top > 0 {
			return table.Text() + fmt.Sprintf("and %d more; --top 0 lists all\n", len(items)-top)
		}
		name, rows, rates := describe(item)
		table.Add(name, strconv.Itoa(rows), percent(rates.Precision), percent(rates.Recall), percent(rates.F1))
	}
	return table.Text()
}
