# Checks SIGSEGV on a load, a store, a rep string, a call and a fetch; the handler verifies rip and
# the faulting page, then skips or retries the instruction.
# expect: instructions=2617 branches=403
# derivation: 8 + 20*(9+9+14+3+3+2 + 5*18) + 6 + 3 instructions; 20*(2+1+1+1 + 5*3) + 3 branches
#include "common.inc"

# Before each fault: r13 = expected rip, r14 = where to resume, r15 = expected page.
_start: catch   SIGSEGV, action                 # 8i
        mov     r12d, 20
        mov     rbp, rsp

round:  lea     r13, [rip + 1f]                 # load skipped in mid-block: 9i 2b
        lea     r14, [rip + 2f]
        xor     r15d, r15d
        xor     ebx, ebx
        inc     ebx
        stc
1:      mov     rbx, [r15 + 8]                  # not counted
        inc     ebx                             # not reached
2:      jnc     fail
        cmp     ebx, 1
        jne     fail

        protect guard, 0                        # store retried: 9i
        lea     r13, [rip + 3f]
        mov     r14, r13
        lea     r15, [rip + guard]
3:      inc     dword ptr [r15 + 2048]

        protect guard, 0                        # rep string resumed half way: 14i 1b
        lea     r13, [rip + 4f]
        mov     r14, r13
        lea     r15, [rip + guard]
        lea     rdi, [r15 - 20]
        mov     ecx, 40
4:      rep stosb
        lea     rax, [r15 + 20]
        cmp     rdi, rax
        jne     fail

        lea     r13, [rip + 5f]                 # call that cannot read its target: 3i
        lea     r14, [rip + 6f]
        xor     r15d, r15d
5:      call    [r15]                           # not counted

6:      xor     r13d, r13d                      # the jmp retires, the fetch faults: 3i 1b
        lea     r14, [rip + 7f]
        jmp     r13

7:      dec     r12d                            # 2i 1b
        jnz     round
        cmp     dword ptr [rip + faults], 100   # 6i 3b
        jne     fail
        cmp     dword ptr [rip + guard + 2048], 20
        jne     fail
        cmp     rsp, rbp
        jne     fail
        finish                                  # 3i

handler:
        mov     rax, [rdx + UC_RIP]             # 18i 3b with the restorer
        cmp     rax, [rdx + UC_R13]
        jne     fail
        mov     rax, [rsi + SI_ADDR]
        and     rax, -4096
        cmp     rax, [rdx + UC_R15]
        jne     fail
        mov     rax, [rdx + UC_R14]
        mov     [rdx + UC_RIP], rax
        protect guard, 3
        inc     dword ptr [rip + faults]
        ret
restorer:
        mov     eax, SYS_rt_sigreturn
        syscall

        .data
action: .quad   handler, SA_SIGINFO | SA_RESTORER, restorer, 0
faults: .long   0

        .bss
        .balign 4096
        .skip   4096
guard:  .skip   4096
