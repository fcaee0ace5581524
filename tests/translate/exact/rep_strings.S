# Checks that rep stos, movs, cmps and scas count once: long, cut short, backward or empty.
# expect: instructions=302 branches=59
# derivation: 6+4+5+8+6+11+8 + 1 + 50*5 + 3 instructions; 1+1+2+1+3+1 + 50 branches
#include "common.inc"

_start: lea     rdi, [rip + source]             # fill: 6i 1b
        mov     ecx, 1000
        mov     al, 0x5a
        rep stosb
        test    rcx, rcx
        jnz     fail

        lea     rsi, [rip + source]             # copy: 4i
        lea     rdi, [rip + copy]
        mov     ecx, 125
        rep movsq

        lea     rsi, [rip + source]             # compare to the end: 5i 1b
        lea     rdi, [rip + copy]
        mov     ecx, 1000
        repe cmpsb
        jne     fail

        mov     byte ptr [rip + copy + 700], 1  # compare up to a mismatch: 8i 2b
        lea     rsi, [rip + source]
        lea     rdi, [rip + copy]
        mov     ecx, 1000
        repe cmpsb
        jbe     fail
        cmp     ecx, 299
        jne     fail

        lea     rdi, [rip + copy]               # scan with no limit: 6i 1b
        mov     al, 1
        mov     rcx, -1
        repne scasb
        cmp     rcx, -702
        jne     fail

        xor     esi, esi                        # zero counts touch no memory or flags: 11i 3b
        xor     edi, edi
        xor     ecx, ecx
        stc
        rep movsb
        rep stosq
        repe cmpsb
        jnc     fail
        jnz     fail
        or      rsi, rdi
        jnz     fail

        lea     rsi, [rip + copy + 998]         # backward overlapping move: 8i 1b
        lea     rdi, [rip + copy + 999]
        mov     ecx, 999
        std
        rep movsb
        cld
        cmp     byte ptr [rip + copy + 701], 1
        jne     fail

        mov     ebx, 50                         # 1i
1:      lea     ecx, [rbx - 1]                  # counts 49 down to 0: 5i 1b, 50 times
        lea     rdi, [rip + copy]
        rep stosb
        dec     ebx
        jnz     1b
        finish                                  # 3i

        .bss
source: .skip   1000
copy:   .skip   1000
