# Checks code that rewrites its own page: immediates, the very next instruction, the number of
# instructions in a block, and the target of a direct jump.
# expect: instructions=2061 branches=1001
# derivation: 8 + 50*(6+4+7+4+4+7+7+2) + 3 instructions; 1 + 50*(3+1+2+2+3+4+4+1) branches
#include "common.inc"

        .balign 4096
_start: protect _start, 7                       # 8i 1b; the counts below include callees
        test    eax, eax
        jnz     fail
        mov     r12d, 50

round:  mov     [rip + constant + 1], r12d      # 6i 3b
        call    constant
        cmp     eax, r12d
        jne     fail

        mov     [rip + next + 1], r12d          # 4i 1b
next:   mov     eax, 0
        cmp     eax, r12d
        jne     fail

        mov     dword ptr [rip + shape], 0x90909090     # four nops: 7i 2b
        call    shape
        mov     dword ptr [rip + shape], 0x00401f0f     # one long nop: 4i 2b
        call    shape
        mov     dword ptr [rip + shape], 0x0b0f02eb     # a jmp over a ud2: 4i 3b
        call    shape

        mov     byte ptr [rip + hop + 1], 0     # 7i 4b
        call    hop
        cmp     eax, 1
        jne     fail
        mov     byte ptr [rip + hop + 1], 6     # 7i 4b
        call    hop
        cmp     eax, 2
        jne     fail

        dec     r12d                            # 2i 1b
        jnz     round
        finish                                  # 3i

constant:
        mov     eax, 0
        ret

shape:  ud2
        ud2
        ret

hop:    .byte   0xeb, 0                         # a short jmp to either of the two bodies below
        mov     eax, 1
        ret
        mov     eax, 2
        ret
