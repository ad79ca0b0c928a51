#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVD base+0(FP), R0
	MOVD scale+8(FP), R1
	MOVD numbers_base+16(FP), R2
	MOVD numbers_len+24(FP), R3
	JMP  next

request:
	MOVWU.P 4(R2), R4
	MUL     R1, R4
	ADD     R4>>32, R0, R4
	PRFM    (R4), PLDL1KEEP

next:
	SUBS $1, R3
	BGE  request
	RET
