// One block that fills 64 MB, and ends in a system call.
        .intel_syntax noprefix
        .globl  _start
_start: lea     rdi, [rip + memory]
        mov     ecx, 64 << 20
        xor     eax, eax
        rep stosb
        mov     eax, 231
        mov     edi, 0
        syscall

        .lcomm  memory, 64 << 20
