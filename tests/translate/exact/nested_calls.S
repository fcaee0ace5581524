# Checks tree recursion (fib(15): 986 inner calls, 987 leaves) and a call chain 2000 deep.
# expect: instructions=28781 branches=11924
# derivation: 12 + 986*13 + 987*4 + 2000*6 + 3 instructions; 4 + 986*4 + 987*2 + 2000*3 + 2 branches
#include "common.inc"

_start: mov     edi, 15                         # 12i 4b with the exit
        call    fib
        cmp     eax, 610
        jne     fail
        xor     eax, eax
        mov     edi, 2000
        call    descend
        cmp     eax, 2000
        jne     fail
        finish

fib:    cmp     edi, 2                          # inner 13i 4b, leaf 4i 2b
        jb      1f
        push    rbx
        push    rdi
        dec     edi
        call    fib
        mov     ebx, eax
        pop     rdi
        sub     edi, 2
        call    fib
        add     eax, ebx
        pop     rbx
        ret
1:      mov     eax, edi
        ret

descend:
        test    edi, edi                        # inner 6i 3b, bottom 3i 2b
        jz      1f
        dec     edi
        call    descend
        inc     eax
1:      ret
