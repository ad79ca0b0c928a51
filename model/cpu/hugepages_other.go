//go:build !linux

package cpu

// OnHugePages gives the table as it is, since only Linux offers them on request.
func OnHugePages[Owner any, T int8 | uint64](_ *Owner, table []T) []T { return table }
