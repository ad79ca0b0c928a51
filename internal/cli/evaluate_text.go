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
	sections := []string{countOf(e.Examples, "row") + "\n", classificationText(e), completionText(e.Completion)}
	if e.UnknownTags > 0 {
		sections = append(sections, fmt.Sprintf("Tags that the model does not know count as misses: %d.\n", e.UnknownTags))
	}
	if e.Wanted != nil {
		sections = append(sections, wantedText(e))
	}
	sections = append(sections, "The rest is of classification.\n")
	if e.Errors != nil {
		sections = append(sections, errorsText(e))
	}
	sections = append(sections, calibrationText(e.Calibration), countriesText(e, top), tagsText(e, top))
	return strings.Join(sections, "\n")
}

func newScoresTable() *texttable.Table {
	return texttable.New("", "threshold", "precision", "recall", "micro-F1", "macro-P", "macro-R", "macro-F1", "rows")
}

func addSubset(table *texttable.Table, prefix string, subset *eval.Subset) {
	if subset == nil || subset.Examples == 0 {
		return
	}
	add := func(label string, s eval.Scores) {
		table.Add(prefix+label, fmt.Sprintf("%.2f", s.Threshold), percent(s.Precision), percent(s.Recall), percent(s.F1),
			percent(s.MacroPrecision), percent(s.MacroRecall), percent(s.MacroF1), strconv.Itoa(subset.Examples))
	}
	add("default", subset.Default)
	add("tuned", subset.Tuned)
}

func classificationText(e *eval.Evaluation) string {
	table := newScoresTable()
	addSubset(table, "", &e.Subset)
	addSubset(table, "unseen names, ", e.Unseen)
	addSubset(table, "with hours, ", &e.WithHours)
	text := "Classification: tagging a place that has no tags.\n" + table.Text()
	if e.Unseen != nil && e.Unseen.Examples == 0 {
		text += "\nEvery name is also in the training data.\n"
	}
	return text
}

func completionText(c *eval.Completion) string {
	const title = "Completion: adding to the tags that a place has."
	if c == nil {
		return title + " Not measured, since no row had a second tag to hide.\n"
	}
	table := newScoresTable()
	addSubset(table, "additions, ", &c.Subset)
	return fmt.Sprintf("%s The test hid %s, and told the model the others.\n%s", title, countOf(c.Default.Truths, "tag"), table.Text())
}

func wantedText(e *eval.Evaluation) string {
	w, where := e.Wanted, "on these same rows"
	if w.ChosenOnDev {
		where = "on dev"
	}
	paragraph := func(title, what string, enough, closest *eval.Scores) string {
		s, verdict := enough, "Threshold %.2[3]f is the lowest that gives a precision of %[1]s %[2]s."
		if enough == nil {
			s, verdict = closest, "No threshold gives a precision of %s %s. The highest is at threshold %.2f."
		}
		return fmt.Sprintf("%s\n  %s\n  At that threshold, %d of %s are right (%s), with recall %s.\n", title,
			fmt.Sprintf(verdict, percent(w.Precision), where, s.Threshold), s.Right, countOf(s.Right+s.Wrong, what), percent(s.Precision), percent(s.Recall))
	}
	classification := paragraph("For classification, only of places that have no tags:", "tag", w.Classification, w.ClosestClassification)
	if e.Completion == nil {
		return classification
	}
	return paragraph("For completion, which adds to the tags that a place has:", "addition", w.Scores, w.Closest) + "\n" + classification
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
