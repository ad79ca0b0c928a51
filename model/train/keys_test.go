package train

import "testing"

func TestDictionaryFindsOnlyFrequentKeys(t *testing.T) {
	key := func(i int) []uint32 { return []uint32{uint32(i+1) * 2654435761} }
	counter := newKeyCounter(1000)
	for i := range 1000 {
		for range 1 + i%2 {
			counter.add(key(i), 0)
		}
	}
	d, _ := newDictionary(counter.frequent(2), 1<<20)
	taken := map[int32]bool{}
	for i := range 1000 {
		rows := d.AppendRows(nil, key(i))
		if len(rows) != i%2 || len(rows) == 1 && (taken[rows[0]] || int(rows[0]) >= d.Rows()) {
			t.Fatalf("key %d has rows %v", i, rows)
		}
		for _, row := range rows {
			taken[row] = true
		}
	}
}
