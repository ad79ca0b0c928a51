package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"

	"github.com/pgtags/pgtags/internal/report/layout"
	"github.com/pgtags/pgtags/internal/sample"
	"github.com/pgtags/pgtags/vectorize"
)

// The places of one tag on the category map, and of all tags together.
const (
	leastInCluster = 5
	mostInCluster  = 200
	clusterBudget  = 6000
)

// Categories is the paper's Figure 3: the model's last hidden layer, laid out on a plane.
type Categories struct {
	Clusters []Cluster `json:"clusters"`
	WhyEmpty string    `json:"whyEmpty"`
	Pairs    []Pair    `json:"pairs"`
	HasTree  bool      `json:"hasTree"`
}

// Cluster is a sample of one tag's places, and their median.
type Cluster struct {
	Tag    string   `json:"tag"`
	Family string   `json:"family"`         // gives its colour: its root in the tree, blank if that lacks it, or a group of similar tags
	Path   []string `json:"path,omitempty"` // from its root in the tree
	Point
	Places []NamedPoint `json:"places"`
}

// Point lies on a plane with the shape of the picture.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

const planeWidth, planeHeight = 1000, 780

// NamedPoint is one place.
type NamedPoint struct {
	Name string `json:"name"`
	ID   string `json:"id,omitempty"`
	Point
}

// clusterSamples are by tag, so that rare tags get their five places however large the data.
type clusterSamples map[string]*sample.Lowest[*keptPlace]

func (c clusterSamples) add(p *place) {
	if p.Place.Blank() {
		return
	}
	for _, tag := range p.tags {
		if c[tag] == nil {
			c[tag] = sample.NewLowest[*keptPlace](mostInCluster)
		}
		if c[tag].Wants(p.sampleKey) {
			c[tag].Add(p.sampleKey, p.keep())
		}
	}
}

func (c clusterSamples) fill(ctx context.Context, r *Report, options *Options) error {
	var tags []string
	var sizes []int
	for _, tag := range r.Tags {
		if c[tag.Name] != nil {
			if size := len(c[tag.Name].Items()); size >= leastInCluster {
				tags, sizes = append(tags, tag.Name), append(sizes, size)
			}
		}
	}
	quota := sample.Quota(sizes, clusterBudget, leastInCluster, mostInCluster)
	r.facts.LeastInCluster, r.facts.MostInCluster, r.facts.CategoryQuota = leastInCluster, mostInCluster, quota
	r.Categories = Categories{Clusters: []Cluster{}, Pairs: []Pair{}, HasTree: options.Tree != nil}
	switch {
	case options.Model.Network() == nil:
		r.Categories.WhyEmpty = "This model has no hidden layer to draw."
		return nil
	case len(tags) == 0:
		r.Categories.WhyEmpty = fmt.Sprintf("No tag has %d places yet.", leastInCluster)
		return nil
	}

	return c.draw(ctx, r, tags, options)
}

func (c clusterSamples) draw(ctx context.Context, r *Report, tags []string, options *Options) error {
	centres := make([][]float64, len(tags))
	for i, tag := range tags {
		activations, err := options.Model.Activations(inputsOf(c[tag].Items()))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		centres[i] = meanOf(activations)
	}
	standardize(centres)
	r.Categories.Pairs = closePairs(tags, centres, options.Tree)

	var vectors [][]float64
	for i, family := range familiesOf(tags, centres, options.Tree) {
		if family == "" {
			r.facts.TagsNotInTree++
		}
		// Computing these again costs less than holding those of every tag.
		kept := c[tags[i]].Items()
		activations, err := options.Model.Activations(inputsOf(kept))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		cluster := Cluster{Tag: tags[i], Family: family}
		if options.Tree != nil {
			cluster.Path = pathTo(tags[i], options.Tree)
		}
		for _, j := range mostTypical(activations, centres[i], r.facts.CategoryQuota) {
			cluster.Places, vectors = append(cluster.Places, NamedPoint{Name: clip(kept[j].Name), ID: kept[j].id}), append(vectors, direction(activations[j]))
		}
		r.Categories.Clusters = append(r.Categories.Clusters, cluster)
	}
	points, err := layout.Plane(ctx, vectors)
	if err != nil {
		return err
	}
	position(r.Categories.Clusters, points)
	return nil
}

// mostTypical picks the places nearest to their tag's centre. A small random sample would have so many
// uninformative names that its median could land anywhere.
func mostTypical(activations [][]float32, centre []float64, count int) []int {
	nearest := sample.NewLowest[int](count)
	for i, units := range activations {
		nearest.Add(-floats.Dot(direction(units), centre), i)
	}
	return nearest.Items()
}

func inputsOf(kept []*keptPlace) []vectorize.Place {
	places := make([]vectorize.Place, len(kept))
	for i, p := range kept {
		places[i] = p.Place
	}
	return places
}

// direction scales to length 1, so that places lie together for their kind and not for the model's confidence.
func direction(units []float32) []float64 {
	vector := make([]float64, len(units))
	for i, unit := range units {
		vector[i] = float64(unit)
	}
	normalize(vector)
	return vector
}

// position stretches the points over the plane, hands them to the clusters' places in order, and finds the medians.
func position(clusters []Cluster, points []r2.Vec) {
	xs, ys := make([]float64, len(points)), make([]float64, len(points))
	for i, p := range points {
		xs[i], ys[i] = p.X, p.Y
	}
	stretch(xs, planeWidth)
	stretch(ys, planeHeight)
	for i := range clusters {
		places := clusters[i].Places
		for j := range places {
			places[j].Point = Point{X: xs[j], Y: ys[j]}
		}
		clusters[i].Point = Point{X: median(xs[:len(places)]), Y: median(ys[:len(places)])}
		xs, ys = xs[len(places):], ys[len(places):]
	}
}

func stretch(values []float64, length float64) {
	least, extent := slices.Min(values), max(slices.Max(values)-slices.Min(values), 1)
	for i, value := range values {
		values[i] = round(length*(value-least)/extent, 2)
	}
}

// median reorders the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}
