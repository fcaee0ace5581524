# Every counted event, in known numbers. The margin gives what a line adds besides one instruction:
# Branch, Conditional, Taken, calL, Return, loaD, Store, sYscall.
#
#   instructions  1 + 10*9 + 18 + 3 = 112     calls, returns  10
#   branches      10*4 + 7 = 47               loads           10*3 + 4 = 34
#   conditional   10*2 + 6 = 26               stores          10*3 + 3 = 33
#   taken         10*2 + 9 + 5 = 34           syscalls        1
        .intel_syntax noprefix
        .globl  _start
        .section .note.GNU-stack, "", @progbits
        .text
_start: mov     ebx, 10
round:  call    leaf                    # B T L S
        inc     qword ptr [rip + cell]  # D S
        jz      fail                    # B C
        lea     rsi, [rip + cell]
        dec     ebx
        jnz     round                   # B C, and T nine times

        jz      1f                      # B C T, though it goes nowhere
1:      jmp     2f                      # B T
2:      nop     dword ptr [rsi]
        prefetcht0 [rsi]
        clflush [rsi]
        lea     rdi, [rsi + 8]
        mov     ecx, 8
        rep movsb                       # D S, once
        rep movsb                       # D S, with a count of 0
        jrcxz   3f                      # B C T
3:      mov     ecx, 3
4:      loop    4b                      # Three times: B C, and T twice
        pushfq                          # S
        pop     rax                     # D
        test    byte ptr [rsp - 7], 1   # D; the trap flag must not show
        jnz     fail                    # B C

        mov     eax, 60
        xor     edi, edi
        syscall                         # Y

leaf:   push    rbx                     # S
        pop     rbx                     # D
        ret                             # B T R D

fail:   ud2

        .bss
cell:   .skip   16
