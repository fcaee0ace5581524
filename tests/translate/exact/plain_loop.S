# Checks a plain counted loop.
# expect: instructions=30007 branches=10001
# derivation: 2 + 10000*3 + 2 + 3 instructions; 10000 + 1 branches
#include "common.inc"

_start: xor     eax, eax                        # 2i
        mov     ecx, 10000
1:      add     rax, rcx                        # 3i 1b, 10000 times
        dec     ecx
        jnz     1b
        cmp     rax, 10000 * 10001 / 2          # 2i 1b
        jne     fail
        finish                                  # 3i
