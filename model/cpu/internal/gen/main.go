// Command gen writes the AVX2 or AVX-512 kernels of package cpu, whose portable
// versions say what each one computes.
package main

import (
	"flag"
	"fmt"

	. "github.com/mmcloughlin/avo/build"   //nolint:revive // reads as assembly
	. "github.com/mmcloughlin/avo/operand" //nolint:revive // reads as assembly
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes       = 8  // 32-bit values in a vector
	vectorBytes = 32 // bytes in a vector
)

func main() {
	avx512 := flag.Bool("avx512", false, "write the AVX-512 kernels")
	dense := flag.Bool("dense", false, "write the kernels that train an LSTM")
	lstm := flag.Bool("lstm", false, "write the kernels that score with an LSTM")
	flag.Parse()
	if *lstm {
		recurAVX2()
		recurAVX512()
		stepAVX2()
		Generate()
		return
	}
	if *dense {
		narrow.tiles()
		cellForward()
		cellBackward()
		Generate()
		return
	}
	if *avx512 {
		sumRowsAVX512()
		sumPanelsAVX512()
		firstColumns := laneNumbers()
		selectAVX512(firstColumns)
		compressAVX512(firstColumns)
		wide.gather()
		wide.scatter()
		wide.dots()
		wide.tiles()
		Generate()
		return
	}
	embed()
	sumRows()
	sumPanels()
	positions := clearBitPositions()
	selectColumns(positions)
	compress(positions)
	narrow.gather()
	narrow.scatter()
	narrow.dots()
	sigmoid()
	adam()
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func finish() {
	VZEROUPPER()
	RET()
}

func base(parameter string) reg.Register { return Load(Param(parameter).Base(), GP64()) }

func length(parameter string) reg.Register { return Load(Param(parameter).Len(), GP64()) }

// vectorAt addresses the nth vector after a pointer.
func vectorAt(pointer reg.Register, n int) Mem { return Mem{Base: pointer, Disp: n * vectorBytes} }

// element addresses a 32-bit element of an array.
func element(array, index reg.Register) Mem { return Mem{Base: array, Index: index, Scale: 4} }

func vectors(n int) []reg.VecVirtual {
	registers := make([]reg.VecVirtual, n)
	for i := range registers {
		registers[i] = YMM()
	}
	return registers
}

// broadcast fills a vector with a 32-bit pattern.
func broadcast(bits uint32) reg.VecVirtual {
	scalar, vector := GP32(), YMM()
	MOVL(U32(bits), scalar)
	VMOVD(scalar, vector.AsX())
	VPBROADCASTD(vector.AsX(), vector)
	return vector
}

// rowAddress gives matrix + row*stride, for the row number stored at number.
func rowAddress(matrix, stride reg.Register, number Mem) reg.Register {
	address := GP64()
	MOVLQSX(number, address)
	IMULQ(stride, address)
	ADDQ(matrix, address)
	return address
}

// loop emits: for i := 0; i < limit; i += step { body(i) }.
func loop(label string, limit reg.Register, step int, body func(i reg.Register)) {
	i := GP64()
	XORQ(i, i)
	JMP(LabelRef(label + "_test"))
	Label(label)
	body(i)
	ADDQ(U32(step), i)
	Label(label + "_test")
	CMPQ(i, limit)
	JL(LabelRef(label))
}

// columnBlocks covers width columns with blocks of 64, then at most one of 32.
// The body advances its own pointers.
func columnBlocks(width reg.Register, body func(label string, columns int)) {
	columnBlocksOf([]int{64, 32}, width, body)
}

func columnBlocksOf(sizes []int, width reg.Register, body func(label string, columns int)) {
	remaining := GP64()
	MOVQ(width, remaining)
	for _, columns := range sizes {
		label := fmt.Sprintf("block%d", columns)
		Label(label)
		CMPQ(remaining, U32(columns))
		JL(LabelRef(label + "_done"))
		body(label+"_rows", columns)
		SUBQ(U32(columns), remaining)
		JMP(LabelRef(label))
		Label(label + "_done")
	}
}
