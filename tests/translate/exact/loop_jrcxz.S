# Checks loop, loope, loopne, jrcxz and their 32-bit forms, including a loop onto itself.
# expect: instructions=2696 branches=1568
# derivation: 2004 + 502 + 124 + 52 + 3 + 8 + 3 instructions; 1001 + 501 + 41 + 17 + 2 + 6 branches
#include "common.inc"

_start: xor     eax, eax                        # 2 + 1000*2 + 2 = 2004i 1001b
        mov     ecx, 1000
1:      inc     eax
        loop    1b
        cmp     eax, 1000
        jne     fail

        mov     ecx, 500                        # 1 + 500 + 1 = 502i 501b
2:      loop    2b
        jrcxz   3f
        jmp     fail

3:      xor     eax, eax                        # 2 + 40*3 + 2 = 124i 41b
        mov     ecx, 100
4:      inc     eax
        cmp     eax, 40
        loopne  4b
        cmp     ecx, 60
        jne     fail

        xor     eax, eax                        # 2 + 16*3 + 2 = 52i 17b
        mov     ecx, 100
5:      inc     eax
        test    al, 16
        loope   5b
        cmp     ecx, 84
        jne     fail

        mov     rcx, 1 << 32                    # 3i 2b
        jrcxz   fail
        jecxz   6f
        jmp     fail

6:      mov     rcx, (1 << 32) + 5              # 1 + 5 + 2 = 8i 6b
7:      addr32 loop 7b
        test    ecx, ecx
        jnz     fail
        finish                                  # 3i
