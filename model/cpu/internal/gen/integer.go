package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"

	"github.com/pgtags/pgtags/model/quant"
)

// embed sums rows in 16 bits, which needs no interleaving and no products.
func embed() {
	function("embedAVX2", "func(inputs []uint8, table []int8, rows []int32, multiplier int32)")
	inputs, width, table, rows, count := base("inputs"), length("inputs"), base("table"), base("rows"), length("rows")
	multiplier := broadcastParameter("multiplier")
	half, zero := broadcast(1<<(quant.Shift-1)), broadcast(quant.InputZero)

	columnBlocksOf([]int{vectorBytes}, width, func(label string, columns int) {
		totals := vectors(2)
		for _, total := range totals {
			VPXOR(total, total, total)
		}
		loop(label, count, 1, func(i reg.Register) {
			row := rowAddress(table, width, element(rows, i))
			for v, total := range totals {
				words := YMM()
				VPMOVSXBW(Mem{Base: row, Disp: v * vectorBytes / 2}, words)
				VPADDW(words, total, total)
			}
		})
		for v, total := range totals {
			sums := vectors(2)
			VEXTRACTI128(U8(1), total, sums[1].AsX())
			VPMOVSXWD(total.AsX(), sums[0])
			VPMOVSXWD(sums[1].AsX(), sums[1])
			for _, sum := range sums {
				VPMULLD(multiplier, sum, sum)
				VPADDD(half, sum, sum)
				VPSRAD(U8(quant.Shift), sum, sum)
				VPADDD(zero, sum, sum)
			}
			// The packs clamp. The first works within 128-bit halves, which the permutation undoes.
			VPACKSSDW(sums[1], sums[0], total)
			VPERMQ(U8(0b11_01_10_00), total, total)
			VEXTRACTI128(U8(1), total, sums[1].AsX())
			VPACKUSWB(sums[1].AsX(), total.AsX(), total.AsX())
			VMOVDQU(total.AsX(), Mem{Base: inputs, Disp: v * vectorBytes / 2})
		}
		ADDQ(U32(columns), inputs)
		ADDQ(U32(columns), table)
	})
	finish()
}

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

func sumPanels() {
	function("sumPanelsAVX2", "func(sums []int32, panels []int8, inputs []uint8)")
	sums, width, panels, inputs, count := base("sums"), length("sums"), base("panels"), base("inputs"), length("inputs")
	ones := broadcast(0x00010001)

	loop("each_panel", width, quant.Align, func(column reg.Register) {
		totals := vectors(quant.Align / lanes)
		for v, total := range totals {
			VMOVDQU(element(sums, column).Offset(v*vectorBytes), total)
		}
		loop("each_input", count, quant.Align, func(i reg.Register) {
			const groups = quant.Align / 4
			for group := range groups {
				four := YMM()
				VPBROADCASTD(Mem{Base: inputs, Index: i, Scale: 1, Disp: 4 * group}, four)
				for v, total := range totals {
					products := YMM()
					VPMADDUBSW(vectorAt(panels, group*len(totals)+v), four, products)
					VPMADDWD(ones, products, products)
					VPADDD(products, total, total)
				}
			}
			ADDQ(U32(groups*len(totals)*vectorBytes), panels)
		})
		for v, total := range totals {
			VMOVDQU(total, element(sums, column).Offset(v*vectorBytes))
		}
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

// listColumns writes to list, in order, the columns that are not below floor,
// and returns their count from the function. The caller's load gives the values
// at a column, and its keep is told which of those lanes went to which position.
func listColumns(positions Mem, list, width reg.Register, floor reg.VecVirtual,
	load func(i reg.Register) reg.VecVirtual, keep func(chosen reg.VecVirtual, position reg.Register),
) {
	table, count := GP64(), GP64()
	LEAQ(positions, table)
	XORQ(count, count)
	column, step := broadcast(0), broadcast(lanes)

	loop("columns", width, lanes, func(i reg.Register) {
		values, below := load(i), GP64()
		VPCMPGTD(values, floor, values)
		VMOVMSKPS(values, below.As32())
		VPMOVZXBD(Mem{Base: table, Index: below, Scale: 8}, values)
		keep(values, count)
		VPADDD(column, values, values)
		VMOVDQU(values, element(list, count))
		XORQ(U32(0xff), below)
		POPCNTQ(below, below)
		ADDQ(below, count)
		VPADDD(step, column, column)
	})
	Store(count, ReturnIndex(0))
	finish()
}

func broadcastParameter(name string) reg.VecVirtual {
	vector := YMM()
	VMOVD(Load(Param(name), GP32()), vector.AsX())
	VPBROADCASTD(vector.AsX(), vector)
	return vector
}

func selectColumns(positions Mem) {
	function("selectAVX2", "func(chosen, sums, multipliers []int32, floor int32) int")
	sums, multipliers := base("sums"), base("multipliers")
	rescale := func(i reg.Register) reg.VecVirtual {
		values := YMM()
		VMOVDQU(element(sums, i), values)
		VPMULLD(element(multipliers, i), values, values)
		VPSRAD(U8(quant.Shift), values, values)
		VMOVDQU(values, element(sums, i))
		return values
	}
	listColumns(positions, base("chosen"), length("sums"), broadcastParameter("floor"), rescale, func(reg.VecVirtual, reg.Register) {})
}
