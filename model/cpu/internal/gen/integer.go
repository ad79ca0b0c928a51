package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/pgtags/pgtags/model/quant"
)

// sumRows interleaves four rows in registers, so that each 32-bit lane holds
// one column of all four, and multiplies them by their four weights at once.
func sumRows() {
	function("sumRowsAVX2", "func(sums []int32, matrix []int8, rows []int32, weights []uint8)")
	sums, width, matrix := base("sums"), length("sums"), base("matrix")
	rows, count, weights := base("rows"), length("rows"), base("weights")
	ones := broadcast(0x00010001)

	columnBlocks(width, func(label string, columns int) {
		totals := vectors(columns / lanes)
		for _, total := range totals {
			VPXOR(total, total, total)
		}
		loop(label, count, 4, func(i reg.Register) {
			var addresses [4]reg.Register
			for k := range addresses {
				addresses[k] = rowAddress(matrix, width, element(rows, i).Offset(4*k))
			}
			four := YMM()
			VPBROADCASTD(Mem{Base: weights, Index: i, Scale: 1}, four)
			for v := range columns / vectorBytes {
				low01, high01 := interleaveRows(addresses[0], addresses[1], v)
				low23, high23 := interleaveRows(addresses[2], addresses[3], v)
				for half, pairs := range [][2]reg.VecVirtual{{low01, low23}, {high01, high23}} {
					first, second := YMM(), pairs[0]
					VPUNPCKLWD(pairs[1], pairs[0], first)
					VPUNPCKHWD(pairs[1], pairs[0], second)
					for k, quad := range []reg.VecVirtual{first, second} {
						total := totals[4*v+2*half+k]
						VPMADDUBSW(quad, four, quad)
						VPMADDWD(ones, quad, quad)
						VPADDD(quad, total, total)
					}
				}
			}
		})
		for v := range columns / vectorBytes {
			addInColumnOrder(sums, 4*v, totals[4*v:4*v+4])
		}
		ADDQ(U32(4*columns), sums)
		ADDQ(U32(columns), matrix)
	})
	finish()
}

func interleaveRows(first, second reg.Register, vector int) (low, high reg.VecVirtual) {
	low, high = YMM(), YMM()
	other := YMM()
	VMOVDQU(vectorAt(first, vector), high)
	VMOVDQU(vectorAt(second, vector), other)
	VPUNPCKLBW(other, high, low)
	VPUNPCKHBW(other, high, high)
	return low, high
}

// addInColumnOrder undoes the interleaving, which works within 128-bit halves:
// totals[k] holds columns 4k to 4k+3, and the four that are 16 further on.
func addInColumnOrder(sums reg.Register, firstVector int, totals []reg.VecVirtual) {
	for k := range totals {
		halves := [2]uint8{0x20, 0x31}[k/2]
		ordered, target := YMM(), vectorAt(sums, firstVector+k)
		VPERM2I128(U8(halves), totals[k%2*2+1], totals[k%2*2], ordered)
		VPADDD(target, ordered, ordered)
		VMOVDQU(ordered, target)
	}
}

// clearBitPositions is a table of the positions of each byte's zero bits, one to a byte.
func clearBitPositions() Mem {
	table := GLOBL("clearBitPositions", RODATA|NOPTR)
	for mask := range 1 << lanes {
		var positions uint64
		for bit := lanes - 1; bit >= 0; bit-- {
			if mask>>bit&1 == 0 {
				positions = positions<<8 | uint64(bit)
			}
		}
		DATA(8*mask, U64(positions))
	}
	return table
}

func selectColumns() {
	positions := clearBitPositions()
	function("selectAVX2", "func(chosen, sums, multipliers []int32, floor int32) int")
	chosen, sums, width, multipliers := base("chosen"), base("sums"), length("sums"), base("multipliers")
	table, count := GP64(), GP64()
	LEAQ(positions, table)
	XORQ(count, count)
	floor, column, step := YMM(), broadcast(0), broadcast(lanes)
	VMOVD(Load(Param("floor"), GP32()), floor.AsX())
	VPBROADCASTD(floor.AsX(), floor)

	loop("columns", width, lanes, func(i reg.Register) {
		values, below := YMM(), GP64()
		VMOVDQU(element(sums, i), values)
		VPMULLD(element(multipliers, i), values, values)
		VPSRAD(U8(quant.Shift), values, values)
		VMOVDQU(values, element(sums, i))
		VPCMPGTD(values, floor, values)
		VMOVMSKPS(values, below.As32())
		VPMOVZXBD(Mem{Base: table, Index: below, Scale: 8}, values)
		VPADDD(column, values, values)
		VMOVDQU(values, element(chosen, count))
		XORQ(U32(0xff), below)
		POPCNTQ(below, below)
		ADDQ(below, count)
		VPADDD(step, column, column)
	})
	Store(count, ReturnIndex(0))
	finish()
}
