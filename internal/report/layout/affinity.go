package layout

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model/cpu"
)

const (
	perplexity    = 30
	rowsPerWorker = 64
)

// An edge draws a point and one of its nearest neighbours together.
type edge struct {
	to     int
	weight float64
}

// affinities returns each point's edges. Counted in both directions, all weights sum to 1.
func affinities(points *mat.Dense) [][]edge {
	count, _ := points.Dims()
	neighbours := min(3*perplexity, count-1)
	squares := make([]float64, count)
	for i := range squares {
		squares[i] = floats.Dot(points.RawRowView(i), points.RawRowView(i))
	}
	edges := make([][]edge, count)
	cpu.Parallel(count, rowsPerWorker, func(from, to int) {
		for i := from; i < to; i++ {
			nearest := sample.NewLowest[edge](neighbours)
			for j := range count {
				if j != i {
					distance := squares[i] + squares[j] - 2*floats.Dot(points.RawRowView(i), points.RawRowView(j))
					nearest.Add(distance, edge{to: j, weight: distance})
				}
			}
			edges[i] = nearest.Items()
			weigh(edges[i], 1/float64(2*count))
		}
	})
	return edges
}

// weigh turns ascending squared distances into Gaussian weights that sum to total,
// with the width at which a third of the neighbours count in effect.
func weigh(edges []edge, total float64) {
	const bisections = 30
	wanted, nearest := math.Log(max(float64(len(edges))/3, 1.5)), edges[0].weight
	weights := make([]float64, len(edges))
	var sum float64
	for low, high, step := -40.0, 40.0, 0; step < bisections; step++ {
		middle := (low + high) / 2
		precision, energy := math.Exp(middle), 0.0
		for i, e := range edges {
			weights[i] = math.Exp(-precision * (e.weight - nearest))
			energy += precision * (e.weight - nearest) * weights[i]
		}
		sum = floats.Sum(weights)
		if math.Log(sum)+energy/sum > wanted {
			low = middle
		} else {
			high = middle
		}
	}
	for i := range edges {
		edges[i].weight = total * weights[i] / sum
	}
}
