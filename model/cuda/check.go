package cuda

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgtags/pgtags/model/quant"
)

// checkBatch is the fixed batch on which a GPU must agree with the processor.
func checkBatch(network *quant.Network) *quant.Batch {
	const places = 3*blockPlaces + 5 // the last block is not full
	return randomBatch(rand.New(rand.NewPCG(1, 1)), network, places)
}

// randomBatch mixes empty and long lists of rows with every kind of selection.
// Its first place asks for all tags, which shows every logit.
func randomBatch(random *rand.Rand, network *quant.Network, places int) *quant.Batch {
	addRows := func(lists *quant.Lists[int32], e *quant.Embedding) {
		for range random.IntN(1 << random.IntN(9)) {
			lists.Items = append(lists.Items, int32(random.IntN(len(e.Table)/e.Width)))
		}
		lists.End()
	}
	floors := []int32{math.MinInt32, -4 * quant.LogitUnit, 0}
	limits := []int{network.Tags, 0, 1, 2, 5, 40}
	batch := new(quant.Batch)
	for i := range places {
		addRows(&batch.Name, &network.Name)
		addRows(&batch.Context, &network.Context)
		batch.Floors = append(batch.Floors, floors[i%len(floors)])
		batch.Limits = append(batch.Limits, int32(min(limits[i/len(floors)%len(limits)], network.Tags)))
	}
	return batch
}

// compare runs a batch on the GPU, with no fallback, and on the processor.
func (b *Backend) compare(batch *quant.Batch) error {
	reference := *batch
	reference.Winners = quant.Lists[quant.Winner]{}
	if err := b.processor.Run(&reference); err != nil {
		return err
	}
	if err := b.gpu.run(batch); err != nil {
		return fmt.Errorf("%s: %w", b.gpu.name, err)
	}
	for i := range batch.Len() {
		if !slices.Equal(batch.Winners.At(i), reference.Winners.At(i)) {
			return fmt.Errorf("%s disagrees with the CPU on place %d of a test batch", b.gpu.name, i)
		}
	}
	return nil
}
