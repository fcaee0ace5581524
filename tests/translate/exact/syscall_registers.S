# Checks that syscall leaves the return address in rcx and the flags in r11, and keeps the flags
# and argument registers, also for calls that a translator is likely to emulate.
# expect: instructions=1708 branches=375
# derivation: 5 + 25*(4*15 + 6 + 2) + 3 instructions; 25*(4*3 + 2 + 1) branches
#include "common.inc"

#define CHECKED_FLAGS 0xdd5                     /* OF DF TF SF ZF AF PF CF */
#define SYS_unassigned 9999

# Makes one system call with the given flags set: 15i 3b.
.macro probe number, flags
        push    \flags
        popfq
        mov     eax, \number
        syscall
1:      pushfq
        pop     rbx
        and     ebx, CHECKED_FLAGS
        cmp     ebx, \flags
        jne     fail
        and     r11d, CHECKED_FLAGS
        cmp     r11d, \flags
        jne     fail
        lea     rbx, [rip + 1b]
        cmp     rcx, rbx
        jne     fail
.endm

_start: xor     edi, edi                        # 5i
        xor     esi, esi
        xor     edx, edx
        mov     r10d, 8
        mov     r12d, 25

round:  probe   SYS_getpid, 0xcd5
        probe   SYS_brk, 0x801
        probe   SYS_rt_sigaction, 0x0d4
        probe   SYS_unassigned, 0

        mov     rax, rdi                        # 6i 2b
        or      rax, rsi
        or      rax, rdx
        jnz     fail
        cmp     r10, 8
        jne     fail
        dec     r12d                            # 2i 1b
        jnz     round
        finish                                  # 3i
