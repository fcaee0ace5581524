/* After 7 instructions, a loop of 7 that never ends. The handler of SIGUSR1 writes the number of
   rounds begun and the offset of its rip in the loop to stdout, and exits. */
#include "../../translate/exact/common.inc"

#define SYS_write 1
#define SIGUSR1 10

_start: catch   SIGUSR1, action
        xor     ebx, ebx
loop:   inc     rbx                     /* 3 bytes */
        .rept   5
        nop
        .endr
        jmp     loop

handler:
        mov     rax, [rdx + UC_RIP]
        sub     rax, offset loop
        push    rax
        push    [rdx + UC_RBX]
        mov     rsi, rsp
        mov     edi, 1
        mov     edx, 16
        mov     eax, SYS_write
        syscall
        finish

        .data
action: .quad   handler, SA_SIGINFO | SA_RESTORER, fail, 0
