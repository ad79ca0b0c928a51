// The NEON kernels that take most of the time in training. Their portable
// versions say what each one computes.

#include "textflag.h"

// ARGUMENTS loads what all three take: a vector, a matrix, rows and a float for each row.
#define ARGUMENTS \
	MOVD vector_base+0(FP), R0 \
	MOVD vector_len+8(FP), R1 \
	MOVD matrix_base+24(FP), R2 \
	MOVD rows_base+48(FP), R3 \
	MOVD rows_len+56(FP), R4 \
	MOVD values_base+72(FP), R5 \
	LSL  $2, R1 // the bytes in a row

// ROW points R10 at the row whose position in rows is R9, and R11 at its float.
#define ROW \
	MOVW (R3)(R9<<2), R10 \
	MADD R1, R2, R10, R10 \
	ADD  R9<<2, R5, R11

// LOAD_VECTOR and LOAD_ROW read 32 floats at an address, which they advance.
#define LOAD_VECTOR(address) \
	VLD1.P 64(address), [V0.S4, V1.S4, V2.S4, V3.S4] \
	VLD1.P 64(address), [V4.S4, V5.S4, V6.S4, V7.S4]

#define LOAD_ROW(address) \
	VLD1.P 64(address), [V8.S4, V9.S4, V10.S4, V11.S4] \
	VLD1.P 64(address), [V12.S4, V13.S4, V14.S4, V15.S4]

// func gatherNEON(vector, matrix []float32, rows []int32, values []float32)
TEXT ·gatherNEON(SB), NOSPLIT, $0-96
	ARGUMENTS
	CBZ R4, done
	ADD R0, R1, R6 // the vector's end

block:
	MOVD R0, R7
	LOAD_VECTOR(R7)
	MOVD $0, R9

row:
	ROW
	LOAD_ROW(R10)
	VLD1R (R11), [V31.S4]
	VFMLA V31.S4, V8.S4, V0.S4
	VFMLA V31.S4, V9.S4, V1.S4
	VFMLA V31.S4, V10.S4, V2.S4
	VFMLA V31.S4, V11.S4, V3.S4
	VFMLA V31.S4, V12.S4, V4.S4
	VFMLA V31.S4, V13.S4, V5.S4
	VFMLA V31.S4, V14.S4, V6.S4
	VFMLA V31.S4, V15.S4, V7.S4
	ADD   $1, R9
	CMP   R4, R9
	BLT   row

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], 64(R0)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], 64(R0)
	ADD    $128, R2
	CMP    R6, R0
	BLO    block

done:
	RET

// func scatterNEON(vector, matrix []float32, rows []int32, values []float32)
TEXT ·scatterNEON(SB), NOSPLIT, $0-96
	ARGUMENTS
	CBZ R4, done
	ADD R0, R1, R6 // the vector's end

block:
	LOAD_VECTOR(R0)
	MOVD $0, R9

row:
	ROW
	MOVD   R10, R7
	LOAD_ROW(R7)
	VLD1R  (R11), [V31.S4]
	VFMLA  V31.S4, V0.S4, V8.S4
	VFMLA  V31.S4, V1.S4, V9.S4
	VFMLA  V31.S4, V2.S4, V10.S4
	VFMLA  V31.S4, V3.S4, V11.S4
	VFMLA  V31.S4, V4.S4, V12.S4
	VFMLA  V31.S4, V5.S4, V13.S4
	VFMLA  V31.S4, V6.S4, V14.S4
	VFMLA  V31.S4, V7.S4, V15.S4
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], 64(R10)
	VST1   [V12.S4, V13.S4, V14.S4, V15.S4], (R10)
	ADD    $1, R9
	CMP    R4, R9
	BLT    row

	ADD $128, R2
	CMP R6, R0
	BLO block

done:
	RET

// VFADDP adds neighbouring lanes of registers n and m into d. Go's assembler lacks it.
#define VFADDP(m, n, d) WORD $(0x6e20d400 | (m)<<16 | (n)<<5 | (d))

// func dotsNEON(vector, matrix []float32, rows []int32, values []float32)
TEXT ·dotsNEON(SB), NOSPLIT, $0-96
	ARGUMENTS
	CBZ  R4, done
	ADD  R0, R1, R6 // the vector's end
	MOVD $0, R9

row:
	ROW
	MOVD  R0, R7
	VMOVI $0, V16.B16
	VMOVI $0, V17.B16
	VMOVI $0, V18.B16
	VMOVI $0, V19.B16

block:
	LOAD_VECTOR(R7)
	LOAD_ROW(R10)
	VFMLA V0.S4, V8.S4, V16.S4
	VFMLA V1.S4, V9.S4, V17.S4
	VFMLA V2.S4, V10.S4, V18.S4
	VFMLA V3.S4, V11.S4, V19.S4
	VFMLA V4.S4, V12.S4, V16.S4
	VFMLA V5.S4, V13.S4, V17.S4
	VFMLA V6.S4, V14.S4, V18.S4
	VFMLA V7.S4, V15.S4, V19.S4
	CMP   R6, R7
	BLO   block

	VFADDP(17, 16, 16)
	VFADDP(19, 18, 18)
	VFADDP(18, 16, 16)
	VFADDP(16, 16, 16)
	VFADDP(16, 16, 16)
	FMOVS F16, (R11)
	ADD   $1, R9
	CMP   R4, R9
	BLT   row

done:
	RET
