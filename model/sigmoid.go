package model

import (
	"math"
	"sort"
	"sync"

	"github.com/pgtags/pgtags/model/quant"
)

// sigmoid holds the score of each integer logit, from -quant.MaxLogit up.
type sigmoid [2*quant.MaxLogit + 1]float32

// scoreTable is built from products and quotients, which every processor rounds
// alike. math.Exp promises no such thing.
var scoreTable = sync.OnceValue(func() *sigmoid {
	const step = 0.9961013694701175 // exp(-1/quant.LogitUnit)
	table := new(sigmoid)
	odds := 1.0
	for logit := range quant.MaxLogit + 1 {
		table[quant.MaxLogit+logit] = float32(1 / (1 + odds))
		table[quant.MaxLogit-logit] = float32(odds / (1 + odds))
		odds = float64(odds * step) // the conversion forbids fusing with the next sum
	}
	return table
})

func (s *sigmoid) score(logit int32) float32 {
	return s[min(max(logit, -quant.MaxLogit), quant.MaxLogit)+quant.MaxLogit]
}

// floor returns the lowest logit whose score reaches threshold, if there is one.
func (s *sigmoid) floor(threshold float64) (logit int32, reachable bool) {
	i := sort.Search(len(s), func(i int) bool { return float64(s[i]) >= threshold })
	if i == 0 {
		return math.MinInt32, true
	}
	return int32(i - quant.MaxLogit), i < len(s)
}
