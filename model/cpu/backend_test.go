package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/model/quant"
	"github.com/pgtags/pgtags/model/quant/quanttest"
)

func drawNetwork(t *rapid.T, random *rand.Rand) *quant.Network {
	layer := func(inputs int) quant.Layer {
		width := drawWidth(t)
		return quant.Layer{
			Weights:     integers[int8](random, inputs*width, -quant.MaxWeight, quant.MaxWeight),
			Biases:      integers[int32](random, width, -50_000, 50_000),
			Multipliers: integers[int32](random, width, 0, 12), // zero makes ties
		}
	}
	n := &quant.Network{Name: quanttest.GatedEmbedding(random, drawWidth(t), 2000), Context: quanttest.Embedding(random, drawWidth(t), 2000)}
	n.Hidden = layer(n.Name.Width + n.Context.Width)
	n.Output = layer(n.Hidden.Width())
	n.Tags = n.Output.Width() - random.IntN(quant.Align)
	return n
}

// specified follows the documentation of package quant to the letter.
func specified(n *quant.Network, batch *quant.Batch, i int) []quant.Winner {
	embed := func(e *quant.Embedding, rows []int32, divisor int32) (inputs []int32) {
		for k := range e.Width {
			var sum int32
			for _, row := range rows {
				sum += int32(e.Table[int(row)*e.Width+k])
			}
			inputs = append(inputs, (sum*(e.Multiplier(len(rows))/divisor)+1<<(quant.Shift-1))>>quant.Shift+quant.InputZero)
		}
		return inputs
	}
	var gates int32
	for _, row := range batch.Name.At(i) {
		gates += int32(n.Name.Table[int(row+1)*n.Name.Width-1])
	}
	inputs := append(embed(&n.Name, batch.Name.At(i), max(gates, 1)), embed(&n.Context, batch.Context.At(i), 1)...)
	return specifiedWinners(n, batch, i, specifiedLayer(&n.Hidden, inputs))
}

func specifiedLayer(l *quant.Layer, inputs []int32) (outputs []int32) {
	for j, sum := range l.Biases {
		for k, input := range inputs {
			sum += min(max(input, 0), 255) * int32(l.Weights[k*l.Width()+j])
		}
		outputs = append(outputs, sum*l.Multipliers[j]>>quant.Shift)
	}
	return outputs
}

func specifiedWinners(n *quant.Network, batch *quant.Batch, i int, hidden []int32) []quant.Winner {
	var winners []quant.Winner
	for tag, logit := range specifiedLayer(&n.Output, hidden)[:n.Tags] {
		if logit >= batch.Floors[i] {
			winners = append(winners, quant.Winner{Tag: int32(tag), Logit: logit})
		}
	}
	slices.SortStableFunc(winners, func(a, b quant.Winner) int { return int(b.Logit - a.Logit) })
	return winners[:min(len(winners), int(batch.Limits[i]))]
}

func TestBackendFollowsTheSpecification(t *testing.T) {
	eachKernelSet(t, func(t *rapid.T, kernels Kernels) {
		random := drawRandom(t)
		network := drawNetwork(t, random)
		if err := network.Validate(); err != nil {
			t.Fatal(err)
		}
		var batch quant.Batch
		for range 5 {
			for _, lists := range []*quant.Lists[int32]{&batch.Name, &batch.Context} {
				count := random.IntN([]int{4, 70, 600}[random.IntN(3)])
				lists.Items = append(lists.Items, integers[int32](random, count, 0, quanttest.Rows-1)...)
				lists.End()
			}
			batch.Floors = append(batch.Floors, []int32{math.MinInt32, 0, 200}[random.IntN(3)])
			batch.Limits = append(batch.Limits, int32(min(network.Tags, []int{0, 1, 7, 40, 1000}[random.IntN(5)])))
		}
		if err := NewBackend(network, kernels).Run(&batch); err != nil {
			t.Fatal(err)
		}
		for i := range batch.Len() {
			if got, want := batch.Winners.At(i), specified(network, &batch, i); !slices.Equal(got, want) {
				t.Fatalf("place %d: got %v, want %v", i, got, want)
			}
		}
	})
}
