/* A loop that only a return closes, with the stack lowered in another block. The handler of SIGALRM
   exits, so it ends only if the translator checks its budget somewhere in there. */
#include "../../translate/exact/common.inc"

#define SYS_setitimer 38
#define SIGALRM 14

_start: catch   SIGALRM, action
        mov     eax, SYS_setitimer
        xor     edi, edi
        lea     rsi, [rip + timer]
        syscall
        call    leaf
again:  add     rsp, -8
        jmp     1f
1:      jmp     leaf
leaf:   lea     rax, [rip + again]
        mov     [rsp], rax
        ret

handler:
        finish

        .data
action: .quad   handler, SA_SIGINFO | SA_RESTORER, fail, 0
timer:  .quad   0, 0, 0, 20000
