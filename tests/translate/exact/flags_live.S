# Checks that arithmetic flags and DF survive direct and indirect jumps, calls and returns.
# expect: instructions=2395 branches=1030
# derivation: 4 + 64*7 + 3 + 2 + 128*15 + 9 + 6 + 3 instructions; 64*4 + 2 + 128*6 + 2 + 2 branches
#include "common.inc"

#define ALL_FLAGS 0xcd5                         /* OF DF SF ZF AF PF CF */

_start: lea     rsi, [rip + limbs]              # 4i
        lea     rbx, [rip + 2f]
        mov     ecx, 64
        stc
1:      jmp     rbx                             # adc chain: 7i 4b with the callee, 64 times
        ud2
2:      call    add_carry
        lea     rsi, [rsi + 8]
        dec     ecx
        jnz     1b
        jnc     fail                            # 3i 2b
        cmp     qword ptr [rip + limbs + 63 * 8], 0
        jne     fail

        mov     r13d, ALL_FLAGS                 # 2i
        lea     rbx, [rip + 4f]
3:      push    r13                             # each subset: 15i 6b with the callee, 128 times
        popfq
        jmp     rbx
4:      call    [rip + nothing_pointer]
        jmp     5f
5:      pushfq
        pop     rax
        and     eax, ALL_FLAGS
        cmp     eax, r13d
        jne     fail
        dec     r13d
        and     r13d, ALL_FLAGS
        cmp     r13d, ALL_FLAGS
        jne     3b

        std                                     # DF steers a later block: 9i 2b
        lea     rbx, [rip + 6f]
        jmp     rbx
6:      lea     rsi, [rip + limbs + 8]
        lodsq
        cld
        lea     rax, [rip + limbs]
        cmp     rsi, rax
        jne     fail

        xor     ecx, ecx                        # a shift by zero and inc both keep CF: 6i 2b
        stc
        jmp     7f
7:      shl     eax, cl
        inc     edx
        jnc     fail
        finish                                  # 3i

add_carry:
        adc     qword ptr [rsi], 0
nothing:
        ret

        .data
limbs:  .fill   64 * 8, 1, 0xff
nothing_pointer:
        .quad   nothing
