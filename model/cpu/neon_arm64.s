// The NEON kernels. Their portable versions say what each one computes.

#include "go_asm.h"
#include "textflag.h"

// Instructions that Go's assembler lacks. They take register numbers, in its
// order, with the destination last, and work on four 32-bit lanes.
#define THREE(opcode, m, n, d) WORD $((opcode) | (m)<<16 | (n)<<5 | (d))
#define VUDOT(m, n, d) THREE(0x6e809400, m, n, d)
#define VMUL(m, n, d) THREE(0x4ea09c00, m, n, d)
#define VCMGE(m, n, d) THREE(0x4ea03c00, m, n, d)
#define VSSHR(bits, n, d) THREE(0x4f000400, 64-(bits), n, d)

// The dot product wants both sides unsigned, so each signed byte gains the 128 in
// V31. V29 gathers the excess, which is 128 times the other side. BEGIN_BLOCK
// loads 32 sums from R0, and END_BLOCK stores them without the excess.
#define BEGIN_BLOCK \
	ADD   $64, R0, R3 \
	VLD1  (R0), [V0.S4, V1.S4, V2.S4, V3.S4] \
	VLD1  (R3), [V4.S4, V5.S4, V6.S4, V7.S4] \
	VMOVI $0, V29.B16

#define END_BLOCK \
	VSUB   V29.S4, V0.S4, V0.S4 \
	VSUB   V29.S4, V1.S4, V1.S4 \
	VSUB   V29.S4, V2.S4, V2.S4 \
	VSUB   V29.S4, V3.S4, V3.S4 \
	VSUB   V29.S4, V4.S4, V4.S4 \
	VSUB   V29.S4, V5.S4, V5.S4 \
	VSUB   V29.S4, V6.S4, V6.S4 \
	VSUB   V29.S4, V7.S4, V7.S4 \
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0) \
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R0)

// WEIGH adds 16 columns of rows a to d, times the weights in V30, to four totals.
// It zips the rows so that each lane holds one column of all four.
#define WEIGH(a, b, c, d, total0, total1, total2, total3) \
	VEOR  V31.B16, a.B16, a.B16 \
	VEOR  V31.B16, b.B16, b.B16 \
	VEOR  V31.B16, c.B16, c.B16 \
	VEOR  V31.B16, d.B16, d.B16 \
	VZIP1 b.B16, a.B16, V16.B16 \
	VZIP2 b.B16, a.B16, V17.B16 \
	VZIP1 d.B16, c.B16, V18.B16 \
	VZIP2 d.B16, c.B16, V19.B16 \
	VZIP1 V18.H8, V16.H8, V20.H8 \
	VZIP2 V18.H8, V16.H8, V21.H8 \
	VZIP1 V19.H8, V17.H8, V22.H8 \
	VZIP2 V19.H8, V17.H8, V23.H8 \
	VUDOT(30, 20, total0) \
	VUDOT(30, 21, total1) \
	VUDOT(30, 22, total2) \
	VUDOT(30, 23, total3)

// LOAD_ROW reads 32 columns of the next row.
#define LOAD_ROW(low, high) \
	MOVW.P 4(R7), R10 \
	MADD   R1, R2, R10, R10 \
	VLD1   (R10), [low.B16, high.B16]

// func sumRowsNEON(sums []int32, matrix []int8, rows []int32, weights []uint8)
TEXT ·sumRowsNEON(SB), NOSPLIT, $0-96
	MOVD  sums_base+0(FP), R0
	MOVD  sums_len+8(FP), R1
	MOVD  matrix_base+24(FP), R2
	MOVD  rows_len+56(FP), R4
	CBZ   R4, done
	MOVD  R1, R6 // columns left
	VMOVI $128, V31.B16

block:
	MOVD  rows_base+48(FP), R7
	MOVD  weights_base+72(FP), R8
	MOVD  R4, R9 // rows left
	BEGIN_BLOCK

group:
	VLD1R.P 4(R8), [V30.S4]
	LOAD_ROW(V8, V9)
	LOAD_ROW(V10, V11)
	LOAD_ROW(V12, V13)
	LOAD_ROW(V14, V15)
	WEIGH(V8, V10, V12, V14, 0, 1, 2, 3)
	WEIGH(V9, V11, V13, V15, 4, 5, 6, 7)
	VUDOT(30, 31, 29)
	SUBS    $4, R9
	BGT     group

	END_BLOCK
	ADD  $32, R2
	SUBS $32, R6
	BGT  block

done:
	RET

// WEIGH_PANEL adds 16 columns of a panel, times the inputs in V30, to four totals.
#define WEIGH_PANEL(total0, total1, total2, total3) \
	VLD1.P 64(R2), [V8.B16, V9.B16, V10.B16, V11.B16] \
	VEOR   V31.B16, V8.B16, V8.B16 \
	VEOR   V31.B16, V9.B16, V9.B16 \
	VEOR   V31.B16, V10.B16, V10.B16 \
	VEOR   V31.B16, V11.B16, V11.B16 \
	VUDOT(30, 8, total0) \
	VUDOT(30, 9, total1) \
	VUDOT(30, 10, total2) \
	VUDOT(30, 11, total3)

// func sumPanelsNEON(sums []int32, panels []int8, inputs []uint8)
TEXT ·sumPanelsNEON(SB), NOSPLIT, $0-72
	MOVD  sums_base+0(FP), R0
	MOVD  sums_len+8(FP), R6 // columns left
	MOVD  panels_base+24(FP), R2
	VMOVI $128, V31.B16

block:
	MOVD inputs_base+48(FP), R8
	MOVD inputs_len+56(FP), R9 // inputs left
	BEGIN_BLOCK

group:
	VLD1R.P 4(R8), [V30.S4]
	WEIGH_PANEL(0, 1, 2, 3)
	WEIGH_PANEL(4, 5, 6, 7)
	VUDOT(30, 31, 29)
	SUBS    $4, R9
	BGT     group

	END_BLOCK
	SUBS $32, R6
	BGT  block
	RET

// RESCALE updates the sums in register n, and sets register m, which held their
// multipliers, to ones where they reach the floor.
#define RESCALE(n, m) \
	VMUL(m, n, n) \
	VSSHR(const_shift, n, n) \
	VCMGE(31, n, m)

// COMPARE rescales 16 columns, and leaves one byte of flags for each.
#define COMPARE(flags) \
	VLD1   (R1), [V0.S4, V1.S4, V2.S4, V3.S4] \
	VLD1.P 64(R3), [V4.S4, V5.S4, V6.S4, V7.S4] \
	RESCALE(0, 4) \
	RESCALE(1, 5) \
	RESCALE(2, 6) \
	RESCALE(3, 7) \
	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R1) \
	VUZP1  V5.H8, V4.H8, V4.H8 \
	VUZP1  V7.H8, V6.H8, V6.H8 \
	VUZP1  V6.B16, V4.B16, flags.B16 \
	VAND   V30.B16, flags.B16, flags.B16

// func selectNEON(chosen, sums, multipliers []int32, floor int32) int
TEXT ·selectNEON(SB), NOSPLIT, $0-88
	MOVD chosen_base+0(FP), R0
	MOVD sums_base+24(FP), R1
	MOVD sums_len+32(FP), R2
	MOVD multipliers_base+48(FP), R3
	MOVW floor+72(FP), R4
	VDUP R4, V31.S4
	MOVD $0x8040201008040201, R4 // a bit of its own for each of eight flags
	VDUP R4, V30.D2
	MOVD $0, R5 // the block's first column
	MOVD $0, R6 // the count

block:
	COMPARE(V16)
	COMPARE(V17)
	VADDP V17.B16, V16.B16, V16.B16
	VADDP V16.B16, V16.B16, V16.B16
	VADDP V16.B16, V16.B16, V16.B16
	VMOV  V16.S[0], R7 // a bit for each column
	CBZ   R7, next

choose:
	RBIT R7, R8
	CLZ  R8, R8
	ADD  R5, R8
	MOVW R8, (R0)(R6<<2)
	ADD  $1, R6
	SUB  $1, R7, R8
	ANDS R8, R7
	BNE  choose

next:
	ADD  $32, R5
	CMP  R2, R5
	BLT  block
	MOVD R6, ret+80(FP)
	RET
