// memcpy and the like, which the compiler calls by itself. They leave the vector registers alone,
// which hold the program's values.
        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text

.macro function name
        .globl  \name
        .hidden \name
        .type   \name, @function
        .balign 16
\name:
.endm

function memmove
        mov     rax, rdi
        sub     rax, rsi
        cmp     rax, rdx
        jae     memcpy
        jmp     2f
1:      mov     rax, [rsi + rdx]
        mov     [rdi + rdx], rax
2:      sub     rdx, 8
        jae     1b
        add     rdx, 8
        jmp     4f
3:      movzx   eax, byte ptr [rsi + rdx]
        mov     [rdi + rdx], al
4:      sub     rdx, 1
        jae     3b
        mov     rax, rdi
        ret

function memcpy
        mov     rax, rdi
        mov     rcx, rdx
        rep movsb
        ret

function memset
        mov     r8, rdi
        mov     eax, esi
        mov     rcx, rdx
        rep stosb
        mov     rax, r8
        ret

function memcmp
        xor     eax, eax
        xor     ecx, ecx
1:      cmp     rcx, rdx
        je      2f
        movzx   eax, byte ptr [rdi + rcx]
        movzx   r8d, byte ptr [rsi + rcx]
        inc     rcx
        sub     eax, r8d
        jz      1b
2:      ret

function memchr
        mov     rax, rdi
        add     rdx, rdi
1:      cmp     rax, rdx
        je      2f
        cmp     [rax], sil
        je      3f
        inc     rax
        jmp     1b
2:      xor     eax, eax
3:      ret

function strlen
        mov     rax, -1
1:      inc     rax
        cmp     byte ptr [rdi + rax], 0
        jne     1b
        ret
