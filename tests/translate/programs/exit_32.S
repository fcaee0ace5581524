# A 32-bit program that exits with status 6.
        .globl  _start
        .section .note.GNU-stack, "", @progbits
        .text
_start: mov     $1, %eax
        mov     $6, %ebx
        int     $0x80
