package main

import (
	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"

	"github.com/pgtags/pgtags/model/quant"
)

const (
	wideLanes = 16 // 32-bit values in an AVX-512 vector
	wideBytes = 64
)

// sumRowsAVX512 interleaves four rows as the AVX2 kernel does, and then needs
// only one instruction to weigh them and add them to the totals.
func sumRowsAVX512() {
	function("sumRowsAVX512", "func(sums []int32, matrix []int8, rows []int32, weights []uint8)")
	sums, width, matrix := base("sums"), length("sums"), base("matrix")
	rows, count, weights := base("rows"), length("rows"), base("weights")

	columnBlocksOf([]int{128, 64, 32}, width, func(label string, columns int) {
		// The narrowest block takes half-width vectors, which run on more ports.
		newVector, size := ZMM, wideBytes
		if columns < size {
			newVector, size = YMM, vectorBytes
		}
		totals := make([][4]reg.VecVirtual, columns/size)
		for v := range totals {
			for k := range totals[v] {
				totals[v][k] = newVector()
				VPXORD(totals[v][k], totals[v][k], totals[v][k])
			}
		}
		loop(label, count, 4, func(i reg.Register) {
			var addresses [4]reg.Register
			for k := range addresses {
				addresses[k] = rowAddress(matrix, width, element(rows, i).Offset(4*k))
			}
			four := newVector()
			VPBROADCASTD(Mem{Base: weights, Index: i, Scale: 1}, four)
			for v := range totals {
				for k, quad := range interleaveFourRows(newVector, addresses, v*size) {
					VPDPBUSD(quad, four, totals[v][k])
				}
			}
		})
		for v := range totals {
			for k, ordered := range restoreColumnOrder(newVector, totals[v]) {
				target := Mem{Base: sums, Disp: (4*v + k) * size}
				VPADDD(target, ordered, ordered)
				VMOVDQU32(ordered, target)
			}
		}

		ADDQ(U32(4*columns), sums)
		ADDQ(U32(columns), matrix)
	})
	finish()
}

// interleaveFourRows puts one column of four rows in each lane. It works within
// 128-bit parts, so part p of quads[k] holds the four columns from 16p+4k.
func interleaveFourRows(newVector func() reg.VecVirtual, addresses [4]reg.Register, offset int) (quads [4]reg.VecVirtual) {
	var rows [4]reg.VecVirtual
	for k, address := range addresses {
		rows[k], quads[k] = newVector(), newVector()
		VMOVDQU32(Mem{Base: address, Disp: offset}, rows[k])
	}
	for half, unpack := range []func(...Op){VPUNPCKLBW, VPUNPCKHBW} {
		first, second := newVector(), newVector()
		unpack(rows[1], rows[0], first)
		unpack(rows[3], rows[2], second)
		VPUNPCKLWD(second, first, quads[2*half])
		VPUNPCKHWD(second, first, quads[2*half+1])
	}
	return quads
}

// restoreColumnOrder undoes that. Each round deals the even parts to the first
// two vectors and the odd parts to the other two.
func restoreColumnOrder(newVector func() reg.VecVirtual, vectors [4]reg.VecVirtual) [4]reg.VecVirtual {
	rounds, evenAndOdd := 2, [2]U8{0b10_00_10_00, 0b11_01_11_01}
	if vectors[0].Size() == vectorBytes {
		rounds, evenAndOdd = 1, [2]U8{0b0_0, 0b1_1}
	}
	for range rounds {
		var dealt [4]reg.VecVirtual
		for k := range dealt {
			dealt[k] = newVector()
			VSHUFI32X4(evenAndOdd[k/2], vectors[k%2*2+1], vectors[k%2*2], dealt[k])
		}
		vectors = dealt
	}
	return vectors
}

// sumPanelsAVX512 takes four panels at a time, to hide the latency of the dot product.
func sumPanelsAVX512() {
	function("sumPanelsAVX512", "func(sums []int32, panels []int8, inputs []uint8)")
	sums, next, inputs, count := base("sums"), base("panels"), base("inputs"), length("inputs")
	panelBytes := GP64()
	IMUL3Q(U8(quant.Align), count, panelBytes)
	const vectorsPerPanel = quant.Align / wideLanes

	columnBlocksOf([]int{4 * quant.Align, quant.Align}, length("sums"), func(label string, columns int) {
		panels := make([]reg.Register, columns/quant.Align)
		for p := range panels {
			panels[p] = GP64()
			MOVQ(next, panels[p])
			ADDQ(panelBytes, next)
		}
		totals := make([]reg.VecVirtual, columns/wideLanes)
		for v := range totals {
			totals[v] = ZMM()
			VMOVDQU32(Mem{Base: sums, Disp: v * wideBytes}, totals[v])
		}
		loop(label, count, 4, func(i reg.Register) {
			four := ZMM()
			VPBROADCASTD(Mem{Base: inputs, Index: i, Scale: 1}, four)
			for p, panel := range panels {
				for v := range vectorsPerPanel {
					VPDPBUSD(Mem{Base: panel, Disp: v * wideBytes}, four, totals[p*vectorsPerPanel+v])
				}
				ADDQ(U32(vectorsPerPanel*wideBytes), panel)
			}
		})
		for v, total := range totals {
			VMOVDQU32(total, Mem{Base: sums, Disp: v * wideBytes})
		}
		ADDQ(U32(4*columns), sums)
	})
	finish()
}

func laneNumbers() Mem {
	numbers := GLOBL("firstColumns", RODATA|NOPTR)
	for lane := range wideLanes {
		DATA(4*lane, U32(lane))
	}
	return numbers
}

// listWideColumns writes the numbers of the columns that choose marks, and returns their count.
// It passes choose the first column of a vector, and the count so far.
func listWideColumns(firstColumns Mem, list, width reg.Register, choose func(i, count reg.Register) reg.Register) {
	count, columns, step := GP64(), ZMM(), ZMM()
	XORQ(count, count)
	VMOVDQU32(firstColumns, columns)
	VPBROADCASTD(broadcast(wideLanes).AsX(), step)
	loop("columns", width, wideLanes, func(i reg.Register) {
		marked, found := choose(i, count), GP64()
		storeMarked(columns, marked, element(list, count))
		KMOVW(marked, found.As32())
		POPCNTQ(found, found)
		ADDQ(found, count)
		VPADDD(step, columns, columns)
	})
	Store(count, ReturnIndex(0))
	finish()
}

// storeMarked goes through a register, since compressing straight to memory is microcoded on AMD.
func storeMarked(values, marked reg.Register, target Mem) {
	packed := ZMM()
	VMOVDQA32(values, packed)
	VPCOMPRESSD(values, marked, packed)
	VMOVDQU32(packed, target)
}

func selectAVX512(firstColumns Mem) {
	function("selectAVX512", "func(chosen, sums, multipliers []int32, floor int32) int")
	sums, multipliers, floor := base("sums"), base("multipliers"), ZMM()
	VPBROADCASTD(Load(Param("floor"), GP32()), floor)
	listWideColumns(firstColumns, base("chosen"), length("sums"), func(i, _ reg.Register) reg.Register {
		const notLess = 5
		values, reached := ZMM(), K()
		VMOVDQU32(element(sums, i), values)
		VPMULLD(element(multipliers, i), values, values)
		VPSRAD(U8(quant.Shift), values, values)
		VMOVDQU32(values, element(sums, i))
		VPCMPD(U8(notLess), floor, values, reached)
		return reached
	})
}

func compressAVX512(firstColumns Mem) {
	function("compressAVX512", "func(columns []int32, values, dense []float32, mask int32) int")
	values, dense, mask, zero := base("values"), base("dense"), ZMM(), wide.zeros(wideLanes)[0]
	VPBROADCASTD(Load(Param("mask"), GP32()), mask)
	listWideColumns(firstColumns, base("columns"), length("dense"), func(i, count reg.Register) reg.Register {
		elements, masked, positive := ZMM(), ZMM(), K()
		VMOVDQU32(element(dense, i), elements)
		VPANDD(mask, elements, masked)
		VPCMPGTD(zero, masked, positive)
		storeMarked(elements, positive, element(values, count))
		return positive
	})
}
