#include <asm/unistd.h>

        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text
        .globl  perfslice_gates_begin, perfslice_own_gates_end, perfslice_gates_end
        .globl  perfslice_own_syscall, perfslice_clone, perfslice_exit, perfslice_call_on_stack
        .globl  perfslice_return_to, perfslice_signal_restorer, perfslice_park

// Loads the number and arguments from the Syscall at rdi.
.macro load_arguments
        mov     rax, [rdi]
        mov     rsi, [rdi + 16]
        mov     rdx, [rdi + 24]
        mov     r10, [rdi + 32]
        mov     r8, [rdi + 40]
        mov     r9, [rdi + 48]
        mov     rdi, [rdi + 8]
.endm

// Rcx stays 0 until `syscall` has run. By that, the signal handler tells a call that the kernel
// wants restarted from one that has not begun.
.macro gate name
        .globl  perfslice_\name\()_syscall, perfslice_\name\()_gate
perfslice_\name\()_syscall:
        mov     r11, rsi
        load_arguments
        xor     ecx, ecx
1:      cmp     dword ptr [r11], 0
        jne     3f
2:      syscall
        xor     edx, edx
        ret
3:      mov     edx, 1
        ret
4:      mov     edx, 2
        ret
        .pushsection .data.rel.ro, "aw"
        .balign 8
perfslice_\name\()_gate:
        .quad   1b, 2b, 3b, 4b
        .popsection
.endm

        // So that all the gates' addresses have the same upper 32 bits, which simplifies the
        // seccomp filter.
        .balign 512
perfslice_gates_begin:

perfslice_own_syscall:
        load_arguments
        syscall
        ret

        gate    interruptible

perfslice_return_to:
        mov     rsp, rdi
perfslice_signal_restorer:
        mov     eax, __NR_rt_sigreturn
        syscall

perfslice_park:
        mov     rsp, rdi
1:      mov     eax, __NR_pause
        syscall
        jmp     1b

perfslice_exit:
        mov     rax, rdi
        mov     rdi, rsi
        mov     byte ptr [rdx], 0
        syscall
        ud2

perfslice_own_gates_end:

        gate    program
        gate    dry_run

perfslice_clone:
        push    rbx
        push    rbp
        push    r12
        mov     rbx, rsi
        mov     rbp, rdx
        mov     r12, rcx
        load_arguments
        syscall
        test    rax, rax
        jnz     1f
        test    rbx, rbx
        jnz     2f
1:      pop     r12
        pop     rbp
        pop     rbx
        ret
2:      mov     rdi, rbx
        mov     rsi, rbp
        mov     rdx, r12

perfslice_call_on_stack:
        mov     rsp, rsi
        xor     ebp, ebp
        call    rdx
        ud2

perfslice_gates_end:
