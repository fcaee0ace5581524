/* Over 2,000 instructions of many kinds. The handler of SIGUSR1 writes the registers of its context
   to stdout, and spoils the flags and vectors. The status is 0 if the program noticed nothing. */
#include "../../translate/exact/common.inc"

#define SYS_write 1
#define SIGUSR1 10
#define UC_REGISTERS 40
#define ROUNDS 70

_start: catch   SIGUSR1, action
        mov     r12d, ROUNDS
        mov     eax, 3
        movq    xmm1, rax
round:  mov     r10, r12
        lea     r11, [r12 + r12]
        add     r13, r11
        stc
        paddq   xmm0, xmm1
        adc     r14, 0
        lea     rdi, [rip + buffer]
        mov     ecx, 40
        rep stosb
        std
        add     r13, r10
        cld
        call    leaf
        lea     rdx, [rip + leaf]
        call    rdx
        test    r12b, 1
        jz      1f
        mov     eax, SYS_brk
        mov     edi, 1
        syscall
        xor     eax, eax
        xor     r11d, r11d
1:      mov     ecx, 3
2:      loop    2b
        dec     r12d
        pxor    xmm2, xmm2
        jnz     round

        movq    rax, xmm0
        add     rax, r13
        add     rax, r14
        add     rax, r15
        cmp     rax, 3 * ROUNDS + 3 * ROUNDS * (ROUNDS + 1) / 2 + ROUNDS + 2 * ROUNDS
        jne     fail
        finish

leaf:   inc     r15
        ret

/* 11 instructions with the restorer. */
handler:
        lea     rsi, [rdx + UC_REGISTERS]
        mov     edi, 1
        mov     edx, 18 * 8
        mov     eax, SYS_write
        syscall
        pcmpeqd xmm0, xmm0
        pcmpeqd xmm1, xmm1
        xor     r14d, r14d
        ret
restorer:
        mov     eax, SYS_rt_sigreturn
        syscall

        .data
action: .quad   handler, SA_SIGINFO | SA_RESTORER, restorer, 0
buffer: .skip   64
