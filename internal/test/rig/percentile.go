package rig

import (
	"cmp"
	"slices"
)

// Percentile is the median for a percent of 50.
func Percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}
