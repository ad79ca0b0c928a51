package quant

// Backend runs one Network on one kind of hardware.
type Backend interface {
	// Run replaces batch.Winners. Several goroutines call it at once, each with
	// a batch of its own, while others featurise.
	Run(batch *Batch) error
	// BatchSize is the most places that Run should be given at a time.
	BatchSize() int
	// Device describes the hardware, for logs.
	Device() string
	Close() error
}

// Batch holds featurised places, and receives their best tags.
type Batch struct {
	Name, Context Lists[int32]   // embedding rows, which may repeat, or the tokens of each LSTM
	Features      Lists[Feature] // only for the paper's networks
	Floors        []int32        // the lowest logit wanted
	Limits        []int32        // the most winners wanted, from 0 to Network.Tags
	Focuses       []Focus        // empty, or one for each place
	Winners       Lists[Winner]
}

// A Focus spares a back end from ranking tags that the caller will not read. A back end may ignore it, so it
// suits only a place whose limit is all tags. The zero value is no focus.
type Focus struct {
	Tags []int32 // in rising order
	// OthersFloor is the lowest logit at which the other tags matter.
	OthersFloor int32
}

// Len returns the number of places.
func (b *Batch) Len() int { return len(b.Floors) }

// Tokens returns the lists that the first or the second LSTM reads.
func (b *Batch) Tokens(lstm int) *Lists[int32] { return [...]*Lists[int32]{&b.Name, &b.Context}[lstm] }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Name.Reset()
	b.Context.Reset()
	b.Features.Reset()
	b.Winners.Reset()
	b.Floors, b.Limits, b.Focuses = b.Floors[:0], b.Limits[:0], b.Focuses[:0]
}

// Winner is a tag with its logit, in steps of 1/LogitUnit.
type Winner struct {
	Tag, Logit int32
}

// Lists holds one list for each place, end to end.
type Lists[T any] struct {
	Items []T
	Ends  []int32 // Ends[i] is the position in Items just past list i
}

// At returns list i.
func (l *Lists[T]) At(i int) []T {
	if i == 0 {
		return l.Items[:l.Ends[0]]
	}
	return l.Items[l.Ends[i-1]:l.Ends[i]]
}

// End closes the list that has been appended to Items.
func (l *Lists[T]) End() { l.Ends = append(l.Ends, int32(len(l.Items))) }

// Reset removes all lists and keeps the memory.
func (l *Lists[T]) Reset() { l.Items, l.Ends = l.Items[:0], l.Ends[:0] }
