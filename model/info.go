package model

import "fmt"

// Info says how a model was made.
type Info struct {
	Architecture string     `json:"architecture"`
	Attribution  string     `json:"attribution,omitempty"` // the credit that its data requires
	Command      string     `json:"command,omitempty"`
	Examples     int        `json:"examples"` // trained on
	Profile      Profile    `json:"profile"`
	Epochs       int        `json:"epochs"`
	Threshold    float64    `json:"threshold"`     // gave the best micro-F1 on dev; 0.5 without dev
	Dev          *DevScores `json:"dev,omitempty"` // nil if there were too few examples to hold any out
}

// DevScores are those on dev at the best threshold, from 0 to 1. Only FloatF1 is from before quantising.
type DevScores struct {
	Examples    int     `json:"examples"`
	FloatF1     float64 `json:"float_f1"`
	QuantizedF1 float64 `json:"quantized_f1"`
	Precision   float64 `json:"precision"`
	Recall      float64 `json:"recall"`
	MacroF1     float64 `json:"macro_f1"`
	// Completion is nil in older models, and if no dev row had a tag to hide.
	Completion *CompletionScores `json:"completion,omitempty"`
}

// CompletionScores are those of the completion test on dev. The first four are at DefaultThreshold.
type CompletionScores struct {
	// Additions is the number of added tags, right or wrong. It is 0 if the model does not record it.
	Additions      int     `json:"additions,omitempty"`
	Precision      float64 `json:"precision"`
	Recall         float64 `json:"recall"`
	F1             float64 `json:"f1"`
	TunedThreshold float64 `json:"tuned_threshold"`
	TunedF1        float64 `json:"tuned_f1"`
}

// CompletionThreshold is the tuned one for additions, or else Threshold.
func (i Info) CompletionThreshold() float64 {
	if i.Dev == nil || i.Dev.Completion == nil {
		return i.Threshold
	}
	return i.Dev.Completion.TunedThreshold
}

// fewestAdditions is how many it takes to know their precision to within about 15 points.
const fewestAdditions = 40

// Summary describes the scores on dev, in one line for each test.
func (i Info) Summary() []string {
	if i.Dev == nil {
		return []string{"there are too few rows to hold any out, so the model has no score"}
	}
	classification := fmt.Sprintf("micro-F1 on %d dev rows: %.1f%% at threshold %.2f (precision %.1f%%, recall %.1f%%, macro-F1 %.1f%%)",
		i.Dev.Examples, 100*i.Dev.QuantizedF1, i.Threshold, 100*i.Dev.Precision, 100*i.Dev.Recall, 100*i.Dev.MacroF1)
	var completion string
	switch c := i.Dev.Completion; {
	case c == nil:
		completion = "not measured, since no dev row had a second tag to hide"
	case c.Recall == 0:
		completion = fmt.Sprintf("no hidden tag is found at threshold %.2f (best F1 %.1f%%, at %.2f)", DefaultThreshold, 100*c.TunedF1, c.TunedThreshold)
	case 0 < c.Additions && c.Additions < fewestAdditions:
		completion = fmt.Sprintf("too few additions to tell how often they are right (%d at threshold %.2f): measure it on more rows with evaluate",
			c.Additions, DefaultThreshold)
	default:
		completion = fmt.Sprintf("%.1f%% of additions are right at threshold %.2f, and %.1f%% of hidden tags are found (F1 %.1f%%; best %.1f%%, at %.2f)",
			100*c.Precision, DefaultThreshold, 100*c.Recall, 100*c.F1, 100*c.TunedF1, c.TunedThreshold)
	}
	return []string{"classification, of places without tags: " + classification, "completion, of places with some tags: " + completion}
}

// RareTagRows is about the fewest rows from which a tag can be learnt.
const RareTagRows = 10

// Profile describes the rows that a model was trained on.
type Profile struct {
	Rows         int     `json:"rows"`
	Tags         int     `json:"tags"`
	RareTags     int     `json:"rare_tags"` // on fewer than 10 rows
	TagsPerRow   float64 `json:"tags_per_row"`
	Countries    int     `json:"countries"`
	WithHours    float64 `json:"with_hours"`    // a share, from 0 to 1
	WithPosition float64 `json:"with_position"` // likewise
}

func (p Profile) String() string {
	return fmt.Sprintf("rows: %d; tags: %d (%.2f a row, %d on fewer than %d rows); countries: %d; with hours: %.0f%%; with a position: %.0f%%",
		p.Rows, p.Tags, p.TagsPerRow, p.RareTags, RareTagRows, p.Countries, 100*p.WithHours, 100*p.WithPosition)
}
