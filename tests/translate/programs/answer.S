// Exits with ANSWER after ROUNDS rounds of a loop. Neither changes the file's size or its first page.
        .intel_syntax noprefix
        .globl  _start
        .skip   8192, 0xcc
_start:
.rept 20
        jmp     1f
1:
.endr
        mov     ecx, ROUNDS
2:      dec     ecx
        jnz     2b
        mov     edi, ANSWER
        mov     eax, 231
        syscall
