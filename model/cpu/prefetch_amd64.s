#include "textflag.h"

TEXT ·prefetch(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), AX
	MOVQ scale+8(FP), BX
	MOVQ numbers_base+16(FP), CX
	MOVQ numbers_len+24(FP), DX
	JMP  next

request:
	MOVL       (CX), SI
	IMULQ      BX, SI
	SHRQ       $32, SI
	PREFETCHT0 (AX)(SI*1)
	ADDQ       $4, CX

next:
	DECQ DX
	JGE  request
	RET
