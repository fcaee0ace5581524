# Loops until a fast timer has interrupted it 200 times, and writes the number of rounds and of
# signals as two 64-bit words. Its counts follow from those:
#   instructions = 27 + 10 * rounds + 4 * signals
#   branches     =  0 +  4 * rounds + 1 * signals
#   syscalls     =  5               + 1 * signals
#include "../exact/common.inc"

#define SYS_write 1
#define SYS_rt_sigprocmask 14
#define SYS_setitimer 38
#define SIGALRM 14

_start: catch   SIGALRM, action                 # 6i
        mov     eax, SYS_setitimer              # 5i
        xor     edi, edi
        lea     rsi, [rip + timer]
        xor     edx, edx
        syscall
        lea     rbx, [rip + 2f]                 # 2i
        xor     r11d, r11d

1:      inc     r11                             # 10i 4b a round, with the function
        stc
        call    function
        jmp     rbx
2:      adc     qword ptr [rip + rounds], 0
        cmp     qword ptr [rip + signals], 200
        jb      1b

        mov     eax, SYS_rt_sigprocmask         # 6i
        xor     edi, edi
        lea     rsi, [rip + all]
        xor     edx, edx
        mov     r10d, 8
        syscall
        mov     eax, SYS_write                  # 5i
        mov     edi, 1
        lea     rsi, [rip + rounds]
        mov     edx, 16
        syscall
        finish                                  # 3i

function:
        push    r11
        pop     r10
        ret

handler:
        inc     qword ptr [rip + signals]       # 4i 1b with the restorer
        ret
restorer:
        mov     eax, SYS_rt_sigreturn
        syscall

        .data
action: .quad   handler, SA_RESTORER, restorer, 0
timer:  .quad   0, 300, 0, 300
all:    .quad   -1
rounds: .quad   0
signals:
        .quad   0
