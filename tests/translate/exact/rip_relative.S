# Checks rip-relative operands followed by immediates while all 16 registers, rsp too, hold data.
# expect: instructions=4169 branches=1050
# derivation: 16 + 50*(7+4+1+4+32+1+32+2) + 3 instructions; 50*(1+1+1+1+16+1) branches
#include "common.inc"

#define REGISTERS rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define SEED 0x0101010101010101

_start: .irp    reg, REGISTERS                  # 16i
        mov     \reg, [rip + value_\reg]
        .endr

round:  mov     dword ptr [rip + cell], 0x11223344      # immediates of each width: 7i 1b
        add     byte ptr [rip + cell], 1
        xor     word ptr [rip + cell + 2], 0x0101
        rol     dword ptr [rip + cell], 8
        bts     dword ptr [rip + cell], 1
        cmp     dword ptr [rip + cell], 0x23334512
        jne     fail

        pshufd  xmm0, [rip + lanes], 0x1b       # 4i 1b
        movd    [rip + cell], xmm0
        cmp     dword ptr [rip + cell], 4
        jne     fail

        imul    r15, [rip + value_rax], 16      # recomputes the value r15 has: 1i

        mov     [rip + pair], rax               # four implicit registers: 4i 1b
        mov     [rip + pair + 8], rdx
        lock cmpxchg16b [rip + pair]
        jnz     fail

        .irp    reg, REGISTERS                  # 32i
        xchg    \reg, [rip + cell]
        xchg    \reg, [rip + cell]
        .endr

        jmp     [rip + verify_pointer]          # 1i 1b
verify: .irp    reg, REGISTERS                  # 32i 16b
        cmp     \reg, [rip + value_\reg]
        jne     fail
        .endr
        dec     dword ptr [rip + rounds]        # 2i 1b
        jnz     round
        finish                                  # 3i

        .data
        .balign 16
lanes:  .long   1, 2, 3, 4
pair:   .quad   0, 0
cell:   .quad   0
verify_pointer:
        .quad   verify
        .set    value, 0
        .irp    reg, REGISTERS
        .set    value, value + SEED
value_\reg:
        .quad   value
        .endr
rounds: .long   50
