package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model/tagtree"
)

const (
	// farSteps is the least distance in the tree at which a pair is listed. Siblings are 2 apart, and a tag and
	// its parent's sibling 3.
	farSteps = 4
	// pairsOfOneTag is how many of its closest tags each tag brings to the list.
	pairsOfOneTag = 3
)

// Pair is two tags that the model treats alike.
type Pair struct {
	Tags       [2]string `json:"tags"`
	Similarity float64   `json:"similarity"`
	Distance   int       `json:"distance"` // in the tree
}

// closePairs gives each tag's closest, most alike first. It compares the tags' standardized
// mean activations, not their positions on the plane, whose distances t-SNE distorts.
func closePairs(tags []string, centres [][]float64, tree *tagtree.Tree) []Pair {
	pairs := []Pair{}
	for i := range tags {
		closest := sample.NewLowest[Pair](pairsOfOneTag)
		for j := range tags {
			pair := Pair{Tags: [2]string{tags[min(i, j)], tags[max(i, j)]}, Similarity: round(floats.Dot(centres[i], centres[j]), 4)}
			if i != j && pair.Similarity > 0 && closest.Wants(-pair.Similarity) && (tree == nil || pair.placeIn(tree)) {
				closest.Add(-pair.Similarity, pair)
			}
		}
		pairs = append(pairs, closest.Items()...)
	}
	slices.SortFunc(pairs, func(a, b Pair) int {
		return cmp.Or(cmp.Compare(b.Similarity, a.Similarity), slices.Compare(a.Tags[:], b.Tags[:]))
	})
	return slices.Compact(pairs)
}

// placeIn fills in the pair's distance in the tree, and reports whether the two are far apart there.
func (p *Pair) placeIn(tree *tagtree.Tree) bool {
	a, b := p.Tags[0], p.Tags[1]
	p.Distance, _ = tree.Distance(a, b)
	return p.Distance >= farSteps && !tree.IsAncestor(a, b) && !tree.IsAncestor(b, a)
}

// pathTo runs from a root down to the tag, through the first parent where there are several.
func pathTo(tag string, tree *tagtree.Tree) []string {
	if ancestors := tree.Ancestors(tag); len(ancestors) > 0 {
		return append(pathTo(ancestors[0], tree), tag)
	}
	return []string{tag}
}

// standardize takes out what all tags share and scales to length 1, so that a dot product is a cosine.
func standardize(centres [][]float64) {
	shared := meanOf(centres)
	for _, centre := range centres {
		floats.Sub(centre, shared)
		normalize(centre)
	}
}

func normalize(vector []float64) {
	if squares := floats.Dot(vector, vector); squares > 0 {
		floats.Scale(1/math.Sqrt(squares), vector)
	}
}

func meanOf[F float32 | float64](vectors [][]F) []float64 {
	mean := make([]float64, len(vectors[0]))
	for _, vector := range vectors {
		for i, value := range vector {
			mean[i] += float64(value) / float64(len(vectors))
		}
	}
	return mean
}
