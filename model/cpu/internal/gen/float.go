package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"

	"github.com/pgtags/pgtags/model/cpu"
	"github.com/pgtags/pgtags/model/quant"
)

func constant(value float32) reg.VecVirtual { return broadcast(math.Float32bits(value)) }

func bytesOfFloats(count reg.Register) reg.Register {
	size := GP64()
	MOVQ(count, size)
	SHLQ(U8(2), size)
	return size
}

// vectorKind lets one generator write a kernel for both instruction sets. They add in the same
// order, so a model does not depend on which of them trained it.
type vectorKind struct {
	suffix string
	fresh  func() reg.VecVirtual
	lanes  int
	blocks []int // the widths that suit its registers
}

var (
	narrow = vectorKind{"AVX2", YMM, lanes, []int{64, 32}}
	wide   = vectorKind{"AVX512", ZMM, wideLanes, []int{128, 96, 64, 32}}
)

// holding returns registers for so many floats.
func (k vectorKind) holding(floats int) []reg.VecVirtual {
	registers := make([]reg.VecVirtual, floats/k.lanes)
	for i := range registers {
		registers[i] = k.fresh()
	}
	return registers
}

func (k vectorKind) zeros(floats int) []reg.VecVirtual {
	registers := k.holding(floats)
	for _, r := range registers {
		VXORPS(r.AsX(), r.AsX(), r.AsX())
	}
	return registers
}

// at addresses the nth vector after a pointer.
func (k vectorKind) at(pointer reg.Register, n int) Mem {
	return Mem{Base: pointer, Disp: 4 * k.lanes * n}
}

// weightedRows holds a block of the vector in registers while it visits the
// rows. The step combines one register with its part of a row.
func (k vectorKind) weightedRows(name string, storeVector bool, step func(held, weight reg.VecVirtual, row Mem)) {
	function(name+k.suffix, "func(vector, matrix []float32, rows []int32, weights []float32)")
	vector, width, matrix := base("vector"), length("vector"), base("matrix")
	rows, count, weights := base("rows"), length("rows"), base("weights")
	stride := bytesOfFloats(width)

	columnBlocksOf(k.blocks, width, func(label string, columns int) {
		held := k.holding(columns)
		for v := range held {
			VMOVUPS(k.at(vector, v), held[v])
		}
		loop(label, count, 1, func(i reg.Register) {
			row, weight := rowAddress(matrix, stride, element(rows, i)), k.fresh()
			VBROADCASTSS(element(weights, i), weight)
			for v := range held {
				step(held[v], weight, k.at(row, v))
			}
		})
		if storeVector {
			for v := range held {
				VMOVUPS(held[v], k.at(vector, v))
			}
		}
		ADDQ(U32(4*columns), vector)
		ADDQ(U32(4*columns), matrix)
	})
	finish()
}

func (k vectorKind) gather() {
	k.weightedRows("gather", true, func(held, weight reg.VecVirtual, row Mem) {
		VFMADD231PS(row, weight, held)
	})
}

func (k vectorKind) scatter() {
	k.weightedRows("scatter", false, func(held, weight reg.VecVirtual, row Mem) {
		sum := k.fresh()
		VMOVUPS(row, sum)
		VFMADD231PS(held, weight, sum)
		VMOVUPS(sum, row)
	})
}

func (k vectorKind) dots() {
	function("dots"+k.suffix, "func(vector, matrix []float32, rows []int32, products []float32)")
	vector, width, matrix := base("vector"), length("vector"), base("matrix")
	rows, count, products := base("rows"), length("rows"), base("products")
	stride := bytesOfFloats(width)

	loop("each_row", count, 1, func(i reg.Register) {
		row, sums := rowAddress(matrix, stride, element(rows, i)), k.zeros(quant.Align)
		loop("columns", width, quant.Align, func(j reg.Register) {
			for v, sum := range sums {
				values := k.fresh()
				VMOVUPS(element(vector, j).Offset(4*k.lanes*v), values)
				VFMADD231PS(element(row, j).Offset(4*k.lanes*v), values, sum)
			}
		})
		for ; len(sums) > 1; sums = sums[:len(sums)/2] {
			for v, upper := range sums[len(sums)/2:] {
				VADDPS(upper, sums[v], sums[v])
			}
		}
		eight, upper := sums[0].AsY(), YMM()
		if k.lanes == wideLanes {
			VEXTRACTF64X4(U8(1), sums[0], upper)
			VADDPS(upper, eight, eight)
		}
		total := sums[0].AsX()
		VEXTRACTF128(U8(1), eight, upper.AsX())
		VADDPS(upper.AsX(), total, total)
		VMOVHLPS(total, total, upper.AsX())
		VADDPS(upper.AsX(), total, total)
		VMOVSHDUP(total, upper.AsX())
		VADDSS(upper.AsX(), total, total)
		VMOVSS(total, element(products, i))
	})
	finish()
}

func compress(positions Mem) {
	function("compressAVX2", "func(columns []int32, values, dense []float32, mask int32) int")
	values, dense, mask, elements := base("values"), base("dense"), broadcastParameter("mask"), YMM()
	load := func(i reg.Register) reg.VecVirtual {
		masked := YMM()
		VMOVDQU(element(dense, i), elements)
		VPAND(mask, elements, masked)
		return masked
	}
	keep := func(chosen reg.VecVirtual, position reg.Register) {
		VPERMD(elements, chosen, elements)
		VMOVDQU(elements, element(values, position))
	}
	listColumns(positions, base("columns"), length("dense"), broadcast(1), load, keep)
}

func sigmoid() {
	function("sigmoidAVX2", "func(values []float32)")
	values, count := base("values"), length("values")
	logistic, _ := newLogistic()
	loop("each_vector", count, lanes, func(i reg.Register) {
		VMOVUPS(logistic(element(values, i)), element(values, i))
	})
	finish()
}

// newLogistic loads the constants of 1/(1+exp(-x)), which include 1. It writes
// exp(-x) as 2^n × 2^f, with n whole and |f| ≤ 1/2. The second factor is a
// Taylor series, and n is added to its exponent bits.
func newLogistic() (logistic func(x Op) reg.VecVirtual, one reg.VecVirtual) {
	lowest, highest, toBase2 := constant(-cpu.SigmoidLimit), constant(cpu.SigmoidLimit), constant(-math.Log2E)
	var terms [7]reg.VecVirtual
	for k := range terms {
		terms[k] = constant(float32(math.Pow(math.Ln2, float64(k)) / math.Gamma(float64(k+1))))
	}
	one = terms[0]
	return func(x Op) reg.VecVirtual {
		fraction, whole, power := YMM(), YMM(), YMM()
		VMAXPS(x, lowest, fraction)
		VMINPS(fraction, highest, fraction)
		VMULPS(toBase2, fraction, fraction)
		VROUNDPS(U8(0), fraction, whole)
		VSUBPS(whole, fraction, fraction)
		VMOVAPS(terms[len(terms)-1], power)
		for k := len(terms) - 2; k >= 0; k-- {
			VFMADD213PS(terms[k], fraction, power)
		}
		VCVTPS2DQ(whole, whole)
		VPSLLD(U8(23), whole, whole)
		VPADDD(whole, power, power)
		VADDPS(one, power, power)
		VDIVPS(power, one, power)
		return power
	}, one
}

func adam() {
	function("adamAVX2", "func(weights, gradients, means, squares []float32, rate, epsilon float32)")
	weights, count := base("weights"), length("weights")
	gradients, means, squares := base("gradients"), base("means"), base("squares")
	rate, epsilon := YMM(), YMM()
	VBROADCASTSS(Load(Param("rate"), XMM()), rate)
	VBROADCASTSS(Load(Param("epsilon"), XMM()), epsilon)
	floor := constant(cpu.GradientFloor)
	meanShare, squareShare := constant(1-cpu.AdamMeanDecay), constant(1-cpu.AdamSquareDecay)

	average := func(stored Mem, sample, share reg.VecVirtual) {
		old := YMM()
		VMOVUPS(stored, old)
		VSUBPS(old, sample, sample)
		VFMADD213PS(old, share, sample)
		VMOVUPS(sample, stored)
	}
	loop("each_vector", count, lanes, func(i reg.Register) {
		mean, square := YMM(), YMM()
		VADDPS(element(gradients, i), floor, mean)
		VMULPS(mean, mean, square)
		average(element(means, i), mean, meanShare)
		average(element(squares, i), square, squareShare)
		VSQRTPS(square, square)
		VADDPS(epsilon, square, square)
		VDIVPS(square, mean, mean)
		VFNMADD213PS(element(weights, i), rate, mean)
		VMOVUPS(mean, element(weights, i))
	})
	finish()
}
