# Checks absolute and relative jump tables whose cases fall through into one another.
# expect: instructions=15257 branches=3751
# derivation: 2 + 1000*13 + 250*(2+3+2) + 500 + 2 + 3 instructions; 1000*3 + 250*3 + 1 branches
#include "common.inc"

_start: xor     ebx, ebx                        # 2i
        xor     ecx, ecx
round:  mov     eax, ecx                        # 3i 1b, 1000 times
        and     eax, 3
        jmp     [absolute + rax * 8]
case0:  add     rbx, 1                          # 2i 1b, 250 times
        jmp     case3
case1:  add     rbx, 2                          # 3i 1b with case2, 250 times
case2:  add     rbx, 4                          # 2i 1b, 250 times
        jmp     case3
case3:  mov     eax, ecx                        # 7i 1b, 1000 times
        shr     eax, 2
        and     eax, 1
        lea     rdx, [rip + relative]
        movsxd  rax, dword ptr [rdx + rax * 4]
        add     rax, rdx
        notrack jmp rax
bonus:  add     rbx, 100                        # 1i, 500 times
next:   inc     ecx                             # 3i 1b, 1000 times
        cmp     ecx, 1000
        jb      round
        cmp     rbx, 250 * (1 + 6 + 4) + 500 * 100      # 2i 1b
        jne     fail
        finish                                  # 3i

        .section .rodata
absolute:
        .quad   case0, case1, case2, case3
relative:
        .long   bonus - relative, next - relative
