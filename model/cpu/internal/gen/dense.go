package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"

	"github.com/pgtags/pgtags/model/cpu"
)

// tiles has one copy of its loops for each height of tile.
func (k vectorKind) tiles() {
	function("tiles"+k.suffix, "func(product []float32, productStride int, left []float32, rowStride, depthStride int, panels []float32, rows, depth int)")
	stride := func(name string) reg.Register { return bytesOfFloats(Load(Param(name), GP64())) }
	t := floatTile{
		vectorKind: k,
		product:    base("product"), productStride: stride("productStride"),
		rowStride: stride("rowStride"), depthStride: stride("depthStride"),
		panel: base("panels"), end: bytesOfFloats(length("panels")),
	}
	ADDQ(t.panel, t.end)
	rows := Load(Param("rows"), GP64())
	for height := cpu.TileRows; height > 0; height-- {
		label := fmt.Sprint("height", height)
		CMPQ(rows, U8(height))
		JNE(LabelRef("below_" + label))
		t.eachPanel(label, height)
		finish()
		Label("below_" + label)
	}
	RET()
}

// floatTile holds pointers, and strides in bytes.
type floatTile struct {
	vectorKind
	product, productStride, rowStride, depthStride, panel, end reg.Register
}

func (t floatTile) eachPanel(label string, height int) {
	across := cpu.TileWidth / t.lanes
	Label(label)
	sums := t.zeros(height * cpu.TileWidth)
	// An address reaches three rows, so two pointers cover a tile.
	upper, lower, remaining := base("left"), GP64(), Load(Param("depth"), GP64())
	LEAQ(Mem{Base: upper, Index: t.rowStride, Scale: 2}, lower)
	ADDQ(t.rowStride, lower)

	Label(label + "_depth")
	right := t.holding(cpu.TileWidth)
	for v := range right {
		VMOVUPS(t.at(t.panel, v), right[v])
	}
	for i := range height {
		address, left := Mem{Base: [...]reg.Register{upper, lower}[i/3]}, t.fresh()
		if i%3 > 0 {
			address = address.Idx(t.rowStride, uint8(i%3))
		}
		VBROADCASTSS(address, left)
		for v := range right {
			VFMADD231PS(left, right[v], sums[i*across+v])
		}
	}
	ADDQ(U8(4*cpu.TileWidth), t.panel)
	ADDQ(t.depthStride, upper)
	ADDQ(t.depthStride, lower)
	DECQ(remaining)
	JNZ(LabelRef(label + "_depth"))

	row := GP64()
	MOVQ(t.product, row)
	for i := range height {
		for v, sum := range sums[i*across:][:across] {
			VADDPS(t.at(row, v), sum, sum)
			VMOVUPS(sum, t.at(row, v))
		}
		ADDQ(t.productStride, row)
	}
	ADDQ(U8(4*cpu.TileWidth), t.product)
	CMPQ(t.panel, t.end)
	JB(LabelRef(label))
}

// gateArrays returns the addresses of the gates i, f, g and o, each of count floats.
func gateArrays(count reg.Register) (i, f, g, o reg.Register) {
	i, f, g, o = base("gates"), GP64(), GP64(), GP64()
	LEAQ(element(i, count), f)
	LEAQ(element(f, count), g)
	LEAQ(element(g, count), o)
	return i, f, g, o
}

func loadFloats(address Mem) reg.VecVirtual {
	values := YMM()
	VMOVUPS(address, values)
	return values
}

func cellForward() {
	function("cellForwardAVX2", "func(gates, previous, cell, squashed, state []float32)")
	previous, count := base("previous"), length("previous")
	cell, squashed, state := base("cell"), base("squashed"), base("state")
	i, f, g, o := gateArrays(count)
	logistic, one := newLogistic()
	tanh := func(x reg.VecVirtual) reg.VecVirtual {
		VADDPS(x, x, x)
		y := logistic(x)
		VADDPS(y, y, y)
		VSUBPS(one, y, y)
		return y
	}

	// Two short loops overlap their iterations better than one long one.
	loop("gates", count, lanes, func(j reg.Register) {
		for _, gate := range []reg.Register{i, f, o} {
			VMOVUPS(logistic(element(gate, j)), element(gate, j))
		}
		VMOVUPS(tanh(loadFloats(element(g, j))), element(g, j))
	})
	loop("cells", count, lanes, func(j reg.Register) {
		c := loadFloats(element(f, j))
		VMULPS(element(previous, j), c, c)
		VFMADD231PS(element(g, j), loadFloats(element(i, j)), c)
		VMOVUPS(c, element(cell, j))
		h := tanh(c)
		VMOVUPS(h, element(squashed, j))
		VMULPS(element(o, j), h, h)
		VMOVUPS(h, element(state, j))
	})
	finish()
}

func cellBackward() {
	function("cellBackwardAVX2", "func(gates, previous, squashed, stateGradient, cellGradient []float32)")
	previous, count, squashed := base("previous"), length("previous"), base("squashed")
	stateGradient, cellGradient := base("stateGradient"), base("cellGradient")
	inputGate, forgetGate, candidate, outputGate := gateArrays(count)
	one := constant(1)
	// slope is from - y², times the factors: from is y after a sigmoid, and 1 after tanh.
	slope := func(from, y reg.VecVirtual, factors ...Op) reg.VecVirtual {
		result := YMM()
		VMOVAPS(from, result)
		VFNMADD231PS(y, y, result)
		for _, factor := range factors {
			VMULPS(factor, result, result)
		}
		return result
	}

	loop("each_vector", count, lanes, func(j reg.Register) {
		at := func(array reg.Register) reg.VecVirtual { return loadFloats(element(array, j)) }
		i, f, g, o := at(inputGate), at(forgetGate), at(candidate), at(outputGate)
		tanh, state := at(squashed), at(stateGradient)
		cell := slope(one, tanh, state, o)
		VADDPS(element(cellGradient, j), cell, cell)
		VMOVUPS(slope(i, i, g, cell), element(inputGate, j))
		VMOVUPS(slope(f, f, element(previous, j), cell), element(forgetGate, j))
		VMOVUPS(slope(one, g, i, cell), element(candidate, j))
		VMOVUPS(slope(o, o, tanh, state), element(outputGate, j))
		VMULPS(f, cell, cell)
		VMOVUPS(cell, element(cellGradient, j))
	})
	finish()
}
