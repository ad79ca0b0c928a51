//go:build !linux

package cpu

// OnHugePages gives the table as it is, since only Linux offers them on request.
func OnHugePages[T int8 | uint64](table []T) []T { return table }
