package sample_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/sample"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
)

func TestLowestIsTheStartOfAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, size := rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "keys"), rapid.IntRange(1, 5).Draw(t, "size")
		lowest, want := sample.NewLowest[int](size), []int{}
		for i, key := range keys {
			lowest.Add(float64(key), i)
			want = append(want, i)
		}
		slices.SortStableFunc(want, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
		if got, want := lowest.Items(), want[:min(size, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestQuotaGivesLargeGroupsWhatSmallOnesLeave(t *testing.T) {
	for budget, want := range map[int]int{1000: 50, 62: 30, 63: 30, 4: 5} {
		if got := sample.Quota([]int{2, 100, 100}, budget, 5, 50); got != want {
			t.Errorf("budget %d: quota %d, want %d", budget, got, want)
		}
	}
}
