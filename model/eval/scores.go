package eval

// Counts are of tags on places.
type Counts struct {
	Right  int `json:"right"`  // predicted and true
	Wrong  int `json:"wrong"`  // predicted and not true
	Truths int `json:"truths"` // true, whether predicted or not
}

// Rates run from 0 to 1. One that would divide by zero is 0.
type Rates struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

func (c Counts) rates() Rates {
	return Rates{
		Precision: ratio(c.Right, c.Right+c.Wrong),
		Recall:    ratio(c.Right, c.Truths),
		F1:        ratio(2*c.Right, c.Right+c.Wrong+c.Truths),
	}
}

// Scores measure a model at one threshold, from 0 to 1. Precision, Recall and F1
// are micro-averaged. The macro ones are means over the tags that the examples have.
type Scores struct {
	Threshold      float64 `json:"threshold"`
	Precision      float64 `json:"precision"`
	Recall         float64 `json:"recall"`
	F1             float64 `json:"f1"`
	MacroPrecision float64 `json:"macro_precision"`
	MacroRecall    float64 `json:"macro_recall"`
	MacroF1        float64 `json:"macro_f1"`
	Counts
}

// TagScores measure one tag at one threshold.
type TagScores struct {
	Tag string `json:"tag"`
	Rates
	Counts
}

// CalibrationBin holds the predictions whose scores lie from From up to To.
// In a calibrated model, ShareRight is near MeanScore.
type CalibrationBin struct {
	From        float64 `json:"from"`
	To          float64 `json:"to"`
	Predictions int     `json:"predictions"`
	MeanScore   float64 `json:"mean_score"`
	ShareRight  float64 `json:"share_right"`
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
