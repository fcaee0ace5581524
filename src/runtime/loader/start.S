// The runtime's entry point, and its copy of Zydis. See own_image.h.
#include <asm/unistd.h>

        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text
        .globl  _start
_start:
        xor     ebp, ebp
        mov     rdi, rsp
        call    perfslice_start
        mov     edi, eax
        mov     eax, __NR_exit_group
        syscall

// What libstdc++'s headers call on a misuse, where the compiler cannot prove that there is none.
.irp name, abort, _ZSt20__throw_system_errori, _ZSt24__throw_out_of_range_fmtPKcz, _ZSt21__glibcxx_assert_failPKciS0_S0_
        .globl  \name
\name:  ud2
.endr

        .section .data.zydis_file, "aw"
        .globl  perfslice_zydis_file, perfslice_zydis_end
        .hidden perfslice_zydis_file, perfslice_zydis_end
        .balign 4096
perfslice_zydis_file:
        .incbin ZYDIS_FILE
        .skip   16384  // In memory, its data lies a little further on than in the file.
        .balign 4096
perfslice_zydis_end:

        .section .data.zydis_functions, "aw"
        .globl  perfslice_zydis_functions
        .hidden perfslice_zydis_functions
        .balign 8
perfslice_zydis_functions:

// Each function that we call jumps through an entry: its name, and the address found for that.
.irp name, ZydisDecoderDecodeFull, ZydisDecoderEnableMode, ZydisDecoderInit, ZydisMnemonicGetString, ZydisRegisterGetLargestEnclosing, ZydisRegisterGetWidth
        .section .rodata
1:      .asciz  "\name"
        .section .data.zydis_functions
        .quad   1b
2:      .quad   0
        .text
        .globl  \name
        .hidden \name
        .type   \name, @function
\name:  jmp     qword ptr [rip + 2b]
.endr
        .section .data.zydis_functions
        .quad   0
