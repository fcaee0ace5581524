# Checks a branch-free block of 3000 instructions that spans pages and many intervals.
# expect: instructions=9014 branches=4
# derivation: 3 + 3*3002 + 2 + 3 instructions; 3 + 1 branches
#include "common.inc"

_start: xor     eax, eax                        # 3i
        xor     ebx, ebx
        mov     ecx, 3
1:      .rept   1500                            # 3002i 1b, 3 times
        inc     rax
        add     rbx, rax
        .endr
        dec     ecx
        jnz     1b
        cmp     rbx, 4500 * 4501 / 2            # 2i 1b
        jne     fail
        finish                                  # 3i
