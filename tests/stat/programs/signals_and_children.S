# Takes two breakpoints and a fault, then forks. The child executes its first argument.
# The parent retires 10 + 2*(1 + 5) + 6 + 4 + 6 + 3 = 41 instructions, 8 of them system calls.
# The child retires 7 before the new program's first.
        .intel_syntax noprefix
        .globl  _start
        .section .note.GNU-stack, "", @progbits
        .text
_start: mov     eax, 13                 # rt_sigaction, twice: 10
        mov     edi, 5                  # SIGTRAP
        lea     rsi, [rip + action]
        xor     edx, edx
        mov     r10d, 8
        syscall
        mov     eax, 13
        mov     edi, 4                  # SIGILL
        nop
        syscall

        int3                            # A trap completes: 1, and 5 for handler and restorer.
        int3
        ud2                             # A fault does not: 6 for handler and restorer.

        mov     eax, 57                 # fork: 4
        syscall
        test    eax, eax
        jz      child

        mov     eax, 61                 # wait4: 6
        mov     edi, -1
        xor     esi, esi
        xor     edx, edx
        xor     r10d, r10d
        syscall

        mov     eax, 60                 # exit: 3
        xor     edi, edi
        syscall

child:  mov     eax, 59                 # execve: 5, after test and jz
        mov     rdi, [rsp + 16]
        lea     rsi, [rsp + 16]
        xor     edx, edx
        syscall
        hlt

handler:
        cmp     edi, 4
        jne     1f
        add     qword ptr [rdx + 168], 2        # Skips ud2.
1:      ret
restorer:
        mov     eax, 15
        syscall

        .data
action: .quad   handler, 0x04000004, restorer, 0        # SA_RESTORER | SA_SIGINFO
