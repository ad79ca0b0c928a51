//go:build cudatoolkit || gpu

package cuda

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/quant/quanttest"
	"github.com/pgtags/pgtags/vectorize"
)

type shape struct{ name, context, hidden, tags int }

var smallShape = shape{32, 32, 32, 20}

// randomNetwork has biases and multipliers up to the given sizes. Small multipliers make ties.
func randomNetwork(random *rand.Rand, s shape, bias, multiplier int64) *quant.Network {
	return &quant.Network{
		Name:    quanttest.GatedEmbedding(random, s.name, max(2000, multiplier)),
		Context: quanttest.Embedding(random, s.context, max(2000, multiplier)),
		Tags:    s.tags,
		Hidden:  quanttest.Layer(random, s.name+s.context, s.hidden, bias, multiplier),
		Output:  quanttest.Layer(random, s.hidden, (s.tags+quant.Align-1)&-quant.Align, bias, multiplier),
	}
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

func smallNetwork() *quant.Network { return randomNetwork(seeded(0), smallShape, 50_000, 12) }

func open(t *testing.T, network *quant.Network) *Backend {
	t.Helper()
	b, err := NewBackend(network, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

// requireRightAnswers goes through Run, wherever that sends the batch.
func requireRightAnswers(t *testing.T, b *Backend, batch *quant.Batch) {
	t.Helper()
	reference := *batch
	reference.Winners = quant.Lists[quant.Winner]{}
	_ = b.processor.Run(&reference)
	err := b.Run(batch)
	if got, want := batch.Winners, reference.Winners; err != nil || !slices.Equal(got.Items, want.Items) || !slices.Equal(got.Ends, want.Ends) {
		t.Errorf("wrong winners; error %v", err)
	}
}

func TestAgreesWithTheProcessorOnAnyShape(t *testing.T) {
	shapes := []shape{{32, 32, 32, 1}, {64, 32, 512, 416}, {64, 32, 768, 414}, {64, 64, 1024, 40}, {160, 96, 1056, 33}, {32, 32, 64, 550}, {32, 32, 2912, 7}}
	random := seeded(1)
	for range 12 {
		shapes = append(shapes, shape{32 + 32*random.IntN(4), 32 + 32*random.IntN(4), 32 + 32*random.IntN(8), 1 + random.IntN(130)})
	}
	for i, s := range shapes {
		bias, multiplier := int64(50_000), int64(12)
		if i%4 == 3 {
			bias, multiplier = math.MaxInt32, math.MaxInt32 // sums and products wrap
		}
		network := randomNetwork(random, s, bias, multiplier)
		b := open(t, network)
		for _, places := range []int{0, 1, blockPlaces, 1 + random.IntN(70)} {
			if err := b.compare(randomBatch(random, network, places)); err != nil {
				t.Errorf("%+v, %d places: %v", s, places, err)
			}
		}
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestBatchesThatOverflowALaneAreSplit(t *testing.T) {
	network := randomNetwork(seeded(2), shape{32, 32, 32, 64}, 50_000, 12)
	b := open(t, network)

	manyWinners := randomBatch(seeded(3), network, laneWinners/network.Tags+1)
	for i := range manyWinners.Len() {
		manyWinners.Floors[i], manyWinners.Limits[i] = math.MinInt32, int32(network.Tags)
	}
	for name, batch := range map[string]*quant.Batch{
		"places":  randomBatch(seeded(4), network, lanePlaces+1),
		"winners": manyWinners,
		"rows":    withLongNames(network, laneWords/fewestPlaces),
	} {
		if err := b.compare(batch); err != nil {
			t.Errorf("too many %s: %v", name, err)
		}
	}
}

func withLongNames(network *quant.Network, rows int) *quant.Batch {
	batch := randomBatch(seeded(5), network, fewestPlaces)
	batch.Name.Reset()
	for i := range batch.Len() {
		batch.Name.Items = append(batch.Name.Items, quanttest.Between[int32](seeded(i), rows, 0, 49)...)
		batch.Name.End()
	}
	return batch
}

func TestPlaceLargerThanALaneIsNoFailure(t *testing.T) {
	network := smallNetwork()
	b := open(t, network)
	requireRightAnswers(t, b, withLongNames(network, laneWords))
	if b.Failures() != 0 {
		t.Error("the GPU was blamed")
	}
}

func TestNetworkTooWideIsRefused(t *testing.T) {
	_, err := NewBackend(randomNetwork(seeded(0), shape{32, 32, 4096, 1}, 1, 1), nil)
	if err == nil || !strings.Contains(err.Error(), "4096 hidden units") {
		t.Errorf("error %v", err)
	}
}

func TestSeveralNetworksServeManyGoroutinesAndCloseApart(t *testing.T) {
	var workers sync.WaitGroup
	for n := range 3 {
		network := randomNetwork(seeded(n), smallShape, 50_000, 12)
		b := open(t, network)
		for worker := range 6 {
			workers.Go(func() {
				for round := range 4 {
					requireRightAnswers(t, b, randomBatch(seeded(worker*4+round), network, fewestPlaces+worker))
					if n == 0 && worker == 0 && round == 1 && b.Close() != nil {
						t.Error("Close failed")
					}
				}
				if b.Failures() != 0 {
					t.Error("the GPU failed")
				}
			})
		}
	}
	workers.Wait()
}

func TestStarterAnswersAsOnTheProcessor(t *testing.T) {
	m, err := model.Starter()
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"Zentral Apotheke", "山川歯科医院", "Кафе Луна", "x", strings.Repeat("Harbour Bakery ", 20)}
	queries := make([]model.Query, batchSize+fewestPlaces)
	for i := range queries {
		place := vectorize.Place{Name: names[i%len(names)], Hours: "24/7", Lat: float64(i % 70), Lon: float64(i % 170), HasPosition: i%2 == 0}
		queries[i] = model.Query{Place: place, Threshold: []float64{0.5, 0.01, 0.001}[i%3], TopK: i%7 - 1}
		if i%8 == 0 {
			queries[i].Known, queries[i].Group = []string{"Restaurant", "Shop", "Pizza"}[i%3:], []string{"", "Cuisine"}[i/8%2]
		}
	}
	b := open(t, m.Network())
	got, want := make([]model.Answer, len(queries)), make([]model.Answer, len(queries))
	if model.NewScorer(m, b).Score(queries, got) != nil || model.NewCPUScorer(m).Score(queries, want) != nil {
		t.Fatal("Score failed")
	}
	if b.Failures() != 0 {
		t.Errorf("the GPU failed %d times", b.Failures())
	}
	for i := range queries {
		if fmt.Sprint(got[i]) != fmt.Sprint(want[i]) { // no tags may be nil or empty
			t.Fatalf("%+v: got %v, want %v", queries[i], got[i], want[i])
		}
	}
}
