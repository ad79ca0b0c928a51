package report

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/model/tagtree"
)

const (
	mostPairs = 40
	// farSteps passes over siblings (2) and a parent's siblings (3).
	farSteps = 4
	// pairsOfOneTag keeps one vague tag from filling the list.
	pairsOfOneTag = 2
)

// Pair is two tags that the model treats alike.
type Pair struct {
	Tags       [2]string `json:"tags"`
	Similarity float64   `json:"similarity"`
	Paths      []string  `json:"paths,omitempty"` // from the root of the tree
	Distance   int       `json:"distance"`        // in the tree
}

// closePairs compares the tags' standardized mean activations, not their positions on the
// plane, whose distances t-SNE distorts.
func closePairs(tags []string, centres [][]float64, tree *tagtree.Tree) []Pair {
	closest := sample.NewLowest[Pair](20 * mostPairs)
	for i, a := range tags {
		for j, b := range tags[:i] {
			pair := Pair{Tags: [2]string{b, a}, Similarity: floats.Dot(centres[i], centres[j])}
			if pair.Similarity > 0 && closest.Wants(-pair.Similarity) && (tree == nil || pair.placeIn(tree)) {
				closest.Add(-pair.Similarity, pair)
			}
		}
	}
	pairs, uses := []Pair{}, map[string]int{}
	for _, pair := range closest.Items() {
		if a, b := pair.Tags[0], pair.Tags[1]; max(uses[a], uses[b]) < pairsOfOneTag {
			pairs = append(pairs, pair)
			uses[a]++
			uses[b]++
		}
	}
	return firstOf(pairs, mostPairs)
}

// placeIn fills in the pair from the tree, and reports whether the two are far apart there.
func (p *Pair) placeIn(tree *tagtree.Tree) bool {
	a, b := p.Tags[0], p.Tags[1]
	if p.Distance, _ = tree.Distance(a, b); p.Distance < farSteps || tree.IsAncestor(a, b) || tree.IsAncestor(b, a) {
		return false
	}
	p.Paths = []string{strings.Join(pathTo(a, tree), " › "), strings.Join(pathTo(b, tree), " › ")}
	return true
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
