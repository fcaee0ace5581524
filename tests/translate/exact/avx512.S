# Checks that all zmm and mask registers survive jumps and syscalls, plus EVEX rip-relative
# broadcasts and a gather.
# needs: avx512f
# expect: instructions=3912 branches=241
# derivation: 64+16+2 + 100*37 + 24+96+7 + 3 instructions; 100*2 + 8+32+1 branches
#include "common.inc"

#define MASKS 0, 1, 2, 3, 4, 5, 6, 7
#define VECTORS MASKS, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, \
                24, 25, 26, 27, 28, 29, 30, 31

_start: .irp    n, VECTORS                      # 64i
        mov     eax, \n
        vpbroadcastd zmm\n, eax
        .endr
        .irp    n, MASKS                        # 16i
        mov     eax, 0xa500 + \n
        kmovw   k\n, eax
        .endr
        mov     r12d, 100                       # 2i
        lea     rbx, [rip + 1f]

round:  .irp    n, VECTORS                      # 37i 2b, 100 times
        vpaddd  zmm\n, zmm\n, dword ptr [rip + one]{1to16}
        .endr
        jmp     rbx
1:      mov     eax, SYS_getpid
        syscall
        dec     r12d
        jnz     round

        .irp    n, MASKS                        # 24i 8b
        kmovw   eax, k\n
        cmp     eax, 0xa500 + \n
        jne     fail
        .endr
        .irp    n, VECTORS                      # 96i 32b
        vpcmpd  k1, zmm\n, dword ptr [rip + sums + 4 * \n]{1to16}, 0
        kortestw k1, k1
        jnc     fail
        .endr

        lea     rax, [rip + sums]               # 7i 1b
        vpxord  zmm1, zmm1, zmm1
        kxnorw  k1, k1, k1
        vpgatherdd zmm2{k1}, [rax + zmm1 * 4]
        vpcmpd  k1, zmm2, zmm0, 0
        kortestw k1, k1
        jnc     fail
        finish                                  # 3i

        .section .rodata
one:    .long   1
sums:   .irp    n, VECTORS
        .long   100 + \n
        .endr
