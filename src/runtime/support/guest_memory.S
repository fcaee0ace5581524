// Operations that may fault. For a fault between perfslice_guarded_begin and perfslice_guarded_end,
// the signal handler jumps to the latter, with the signal's number in eax. None of them uses the
// stack.
        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text
        .globl  perfslice_guarded_begin, perfslice_guarded_end, perfslice_guarded_copy
        .globl  perfslice_guarded_restore_vectors, perfslice_guarded_illegal_instruction
        .globl  perfslice_legacy_gate_begin, perfslice_legacy_gate_end

perfslice_guarded_begin:

perfslice_guarded_copy:
        mov     rcx, rdx
        rep movsb
        xor     eax, eax
        ret

perfslice_guarded_restore_vectors:
        mov     eax, esi
        mov     rdx, rsi
        shr     rdx, 32
        xrstor64 [rdi]
        xor     eax, eax
        ret

// It faults if the kernel has no 32-bit interface.
perfslice_guarded_legacy_syscall:
        mov     eax, -1
perfslice_legacy_gate_begin:
        cmp     dword ptr [rsi], 0
        jne     perfslice_guarded_end
        mov     r8, rdi
        mov     eax, [r8]
        mov     ecx, [r8 + 8]
        mov     edx, [r8 + 16]
        mov     ebx, [r8 + 24]
        mov     ebp, [r8 + 40]
        mov     esi, [r8 + 48]
        mov     edi, [r8 + 56]
        mov     r12, r8
        int     0x80
perfslice_legacy_gate_end:
        mov     [r12], rax
        xor     eax, eax
        ret

perfslice_guarded_illegal_instruction:
        ud2

perfslice_guarded_end:
        ret

        .globl  perfslice_legacy_syscall
perfslice_legacy_syscall:
        push    rbx
        push    rbp
        push    r12
        call    perfslice_guarded_legacy_syscall
        pop     r12
        pop     rbp
        pop     rbx
        ret
